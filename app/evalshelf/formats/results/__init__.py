"""Files of results: any table, and what other tools write."""
