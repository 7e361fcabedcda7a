"""Commands. Only `serve` and `manage` import the server, and only once they run."""
