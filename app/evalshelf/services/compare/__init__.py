"""Two runs side by side, and saving what regressed."""
