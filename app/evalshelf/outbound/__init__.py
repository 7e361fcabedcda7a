"""Calls to agents, judges and webhooks, at registered endpoints only. What sends is imported late."""
