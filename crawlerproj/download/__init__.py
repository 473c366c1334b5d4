"""The HTTP client of the Scrapy engine, and its adapters."""
