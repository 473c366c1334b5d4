"""Two scrapers without Scrapy: a thread pool with requests, and asyncio with aiohttp."""
