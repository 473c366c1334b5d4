"""The frontier of one process, in a job folder."""

from crawlerproj.frontier.sqlite.frontier import SqliteFrontier
from crawlerproj.frontier.sqlite.reader import SqliteReader

__all__ = ["SqliteFrontier", "SqliteReader"]
