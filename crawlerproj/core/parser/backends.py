"""Choosing the library that parses."""

from functools import cache
from importlib import import_module
from typing import Protocol, cast

from crawlerproj.core.errors import UsageError

_MODULES = {"html.parser": "stdlib", "lexbor": "lexbor"}


class Backend(Protocol):
    """What each back end's module has."""

    def title_and_text(self, flat: str) -> tuple[str | None, str]:
        """Parse the text of a `FlatPage`, which may follow its title in <title> tags."""


def choose_backend(name: str) -> str:
    """The back end that a name stands for: "auto" is lexbor if that is installed."""
    if name != "auto":
        load_backend(name)
        return name
    try:
        return choose_backend("lexbor")
    except UsageError:
        return "html.parser"


@cache
def load_backend(name: str) -> Backend:
    """Its library is imported on first use."""
    if name == "auto":
        return load_backend(choose_backend(name))
    if name not in _MODULES:
        raise UsageError(f"Unknown HTML parser {name!r}: use auto, html.parser or lexbor")
    try:
        return cast(Backend, import_module(f"{__package__}.{_MODULES[name]}"))
    except ImportError:
        raise UsageError("the lexbor parser needs the `fast` extra: crawlerproj[fast]") from None
