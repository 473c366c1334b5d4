"""Choosing the library that parses."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from crawlerproj.core.errors import UsageError
from crawlerproj.core.parser.content import Content

_MODULES = {"html.parser": "stdlib", "lexbor": "lexbor"}


def choose_backend(name: str) -> str:
    """The back end that a name stands for: "auto" is lexbor if that is installed."""
    if name != "auto":
        reader(name)
        return name
    try:
        return choose_backend("lexbor")
    except UsageError:
        return "html.parser"


@cache
def reader(name: str) -> Callable[[str], Content]:
    """A back end's `read`. Its library is imported on first use."""
    if name == "auto":
        return reader(choose_backend(name))
    if name not in _MODULES:
        raise UsageError(f"Unknown HTML parser {name!r}: use auto, html.parser or lexbor")
    try:
        module = import_module(f"{__package__}.{_MODULES[name]}")
    except ImportError:
        raise UsageError("the lexbor parser needs the `fast` extra: crawlerproj[fast]") from None
    read: Callable[[str], Content] = module.read
    return read
