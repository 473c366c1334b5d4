"""The WARC archive of a job, in a folder or on S3."""

from crawlerproj.archive.reader import Archive, Page, open_archive
from crawlerproj.archive.s3 import S3Options

__all__ = ["Archive", "Page", "S3Options", "open_archive"]
