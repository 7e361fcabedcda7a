"""Case and result files: JSONL, JSON, YAML, CSV, TSV and xlsx."""
