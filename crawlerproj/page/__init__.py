"""What a response says. `content.Content` is the way in, and the rest computes its readings.

Helper processes import this package, so it loads no Scrapy, and lxml only for the main content.
"""
