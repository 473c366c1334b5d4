"""What both scrapers decide, written once and with no network I/O.

A walk (`walk`) is a generator that takes one URL through robots.txt, redirects and retries, and
yields each request that it needs. The schedule (`schedule`) runs many walks and says which of their
requests may go now. An engine only performs those requests and waits.
"""
