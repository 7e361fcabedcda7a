"""The Python client, the local runner, the gate's reports and the pytest plugin."""
