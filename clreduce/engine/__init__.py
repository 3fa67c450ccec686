"""The search: batches, schedule, cache. It knows nothing of OpenCL."""
