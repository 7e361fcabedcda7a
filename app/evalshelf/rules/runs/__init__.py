"""How a run's scores add up."""
