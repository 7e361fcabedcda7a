"""How one answer gets one score, and whether that passes."""
