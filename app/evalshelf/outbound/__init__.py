"""Calls to agents and judges, at registered endpoints only. `connection` is imported when first needed."""
