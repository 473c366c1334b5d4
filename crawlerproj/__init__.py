"""A fast, polite web crawler on Scrapy that never loses a page."""

__version__ = "0.1.0"
