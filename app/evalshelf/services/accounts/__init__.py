"""Keys, members, sign-in, OAuth, datasets and the operator's commands."""
