"""How two runs are paired, and what follows from it."""
