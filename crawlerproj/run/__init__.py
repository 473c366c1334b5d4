"""One run of a job: what the Scrapy components share, and what they call."""
