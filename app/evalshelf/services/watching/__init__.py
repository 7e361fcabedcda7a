"""Monitors, alerts and how an agent is doing. Ingest only marks what arrived, and workers do the rest."""
