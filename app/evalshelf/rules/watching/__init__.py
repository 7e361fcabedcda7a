"""Watching production: when failures have risen, which traces are sampled, and what failing ones share."""
