"""Evalshelf tells a team whether its AI agent got worse."""
