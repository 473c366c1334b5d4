"""One GET, by requests or by aiohttp: sent once, exactly as resolved, and read undecoded."""
