"""How the spans of a trace are read, filtered and redacted."""
