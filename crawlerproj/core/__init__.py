"""The rules that every engine shares. Nothing here imports Scrapy or touches the network."""
