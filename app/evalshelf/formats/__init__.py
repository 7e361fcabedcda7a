"""Readers and writers of the files and telemetry that people bring."""
