"""The frontier that many workers share, on Redis or Redis Cluster."""

from importlib.util import find_spec

from crawlerproj.core.errors import UsageError

if find_spec("redis") is None:
    raise UsageError("a redis:// job needs the redis extra: pip install 'crawlerproj[redis]'")

from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.frontier.redis.reader import RedisReader

__all__ = ["RedisFrontier", "RedisReader"]
