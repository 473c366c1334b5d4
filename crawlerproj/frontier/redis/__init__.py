"""The frontier that many workers share, on Redis or Redis Cluster."""

from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.frontier.redis.reader import RedisReader

__all__ = ["RedisFrontier", "RedisReader"]
