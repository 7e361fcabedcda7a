"""Keys, members, invitations, sign-in, OAuth, datasets and the operator's commands."""
