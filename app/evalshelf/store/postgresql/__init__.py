"""PostgreSQL as it is hosted: behind poolers, failing over, and hanging. Loaded only when it is named."""
