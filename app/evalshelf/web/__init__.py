"""One Litestar app: the JSON API, the OTLP receiver and the pages."""
