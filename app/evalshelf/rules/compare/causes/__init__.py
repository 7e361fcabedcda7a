"""What the regressed cases share, that the others mostly do not. docs/causes.md has the method."""
