"""What makes a Scrapy crawler crash-safe and polite.

`path` shows a request's whole life, `wiring` builds the objects that serve it, and
`scrapy_internals` is the only file that uses what Scrapy does not document.
"""
