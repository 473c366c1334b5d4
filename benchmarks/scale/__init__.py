"""How a crawl behaves with a very long queue."""
