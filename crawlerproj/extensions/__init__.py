"""Scrapy extensions that watch a run."""
