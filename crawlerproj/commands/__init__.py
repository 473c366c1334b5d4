"""The commands that `scrapy` and `crawlerproj` gain, or whose stock form they replace."""
