"""Ingest, search, retention, and cases from traces."""
