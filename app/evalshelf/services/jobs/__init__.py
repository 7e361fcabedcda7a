"""The queue, its leases, and endpoints. It knows no kind of job: `services/worker.py` lists them."""
