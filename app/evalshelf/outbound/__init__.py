"""Calls to agents and judges, at registered endpoints only. Imported when first needed."""
