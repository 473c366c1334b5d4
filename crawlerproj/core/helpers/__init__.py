"""Helper processes, which take CPU-bound work such as parsing off a crawl's own process.

`pool` decides where each call runs, `process` is the parent's end of one helper, and `child` is
what a helper runs. `blocking` is the pool for callers that are threads, and `mapping` streams work
through that. Nothing is imported here, so that a helper starts without asyncio.
"""
