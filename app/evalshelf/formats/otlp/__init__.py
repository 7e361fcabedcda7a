"""OTLP/HTTP requests and replies, as protobuf and as JSON."""
