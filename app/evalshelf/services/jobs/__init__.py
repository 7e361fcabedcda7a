"""The queue, its leases, endpoints and webhooks. It knows no kind of job: `services/worker.py` lists them."""
