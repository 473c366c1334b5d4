"""The outlines that an audit's crawl has read, kept so that its report need not read them again."""

import marshal
from dataclasses import fields
from itertools import starmap
from operator import attrgetter

from crawlerproj.core.parser import Outline, Reference

_MOST_BYTES = 64 << 20
_FIELDS = [each.name for each in fields(Outline) if each.repr and each.name != "references"]
_values_of = attrgetter(*(each.name for each in fields(Reference)))


class KeptOutlines(dict[str, bytes]):
    """By URL, as many as fit. The archive has the pages of the rest."""

    _size = 0

    def keep(self, url: str, packed: bytes | None) -> None:
        self.pop(url, None)
        if packed and self._size < _MOST_BYTES:
            self[url] = packed
            self._size += len(packed)


def pack_outline(outline: Outline) -> bytes:
    """Return all of an outline but its text."""
    values = {name: getattr(outline, name) for name in _FIELDS}
    return marshal.dumps((list(map(_values_of, outline.references)), values))


def unpack_outline(packed: bytes) -> Outline:
    references, values = marshal.loads(packed)
    return Outline(list(starmap(Reference, references)), **values)
