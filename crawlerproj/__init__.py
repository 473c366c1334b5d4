"""A fast, polite web crawler on Scrapy that never loses a page."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawlerproj.addon import Addon
    from crawlerproj.program import crawl

__all__ = ["Addon", "crawl"]
__version__ = "0.3.0"

_MODULES = {"Addon": "crawlerproj.addon", "crawl": "crawlerproj.program"}


def __getattr__(name: str) -> object:
    """Both names load Scrapy, which the baselines and the readers of a job do without."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
