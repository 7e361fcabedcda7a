"""Each API call, described once for both clients. Names follow the OpenAPI document."""
