"""Sets, their cases and their revisions."""
