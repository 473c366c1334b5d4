"""This crawler beside stock Scrapy, Crawlee and wget2."""
