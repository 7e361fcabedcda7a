"""What a change to a set is."""
