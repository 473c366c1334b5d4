"""What waits to be stored, in the order in which it was submitted."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Generic, TypeVar

_Entry = TypeVar("_Entry")


class Backlog(Generic[_Entry]):
    """Each group of entries has a number, and no group has a lower one than those before it.

    A group may be a generator, which is read only as far as its entries are taken.
    """

    def __init__(self) -> None:
        self._groups: deque[tuple[int, Iterator[_Entry]]] = deque()

    def __len__(self) -> int:
        """Of groups."""
        return len(self._groups)

    def add(self, number: int, entries: Iterable[_Entry]) -> None:
        self._groups.append((number, iter(entries)))

    def has_any(self, up_to: int) -> bool:
        return bool(self._groups) and self._groups[0][0] <= up_to

    def take(self, up_to: int) -> list[_Entry]:
        """All entries of the groups up to this number."""
        entries: list[_Entry] = []
        while self.has_any(up_to):
            entries += self._groups.popleft()[1]
        return entries

    def number_at(self, position: int) -> int:
        return self._groups[position][0]

    @contextmanager
    def taking(self, most: int) -> Iterator[list[_Entry]]:
        """The first entries, which are put back if the block fails or is cancelled."""
        groups, entries = self._groups, list[_Entry]()
        number = groups[0][0] if groups else 0
        try:
            while groups and len(entries) < most:
                entries += islice(groups[0][1], most - len(entries))
                if len(entries) < most:
                    groups.popleft()
            yield entries
        except BaseException:
            groups.appendleft((number, iter(entries)))
            raise
