"""Compares two files of results, with no server."""
