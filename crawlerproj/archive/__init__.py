"""The WARC archive of a job, in a folder or on S3."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawlerproj.archive.reader import Archive, Page, open_archive
    from crawlerproj.archive.s3 import S3Options

__all__ = ["Archive", "Page", "S3Options", "open_archive"]


def __getattr__(name: str) -> object:
    """The reader loads the frontier, which a helper that only encodes records does without."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'s3' if name == 'S3Options' else 'reader'}"), name)
