"""All SQL. It runs on SQLite and stays portable to PostgreSQL."""
