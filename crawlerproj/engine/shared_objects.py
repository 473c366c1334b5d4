"""Objects that several requests hold, such as an item that each of ten callbacks adds to."""

import io
import pickle
import secrets
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_IN_MEMORY = 1000


@dataclass(slots=True)
class _Entry:
    value: object
    pickled: bytes
    """As the job has it."""


class SharedObjects:
    """Invariant: while anything holds such an object, every request that names it gets that one.

    A stored request has a name for the object, and a copy of how it was at the time. Once it has
    changed, the job has it under that name, stored with the outcomes that changed it.
    """

    def __init__(self, read_values: Callable[[Collection[str]], dict[str, str]]) -> None:
        self._read_values = read_values
        self._live: dict[str, _Entry] = {}
        self._names: dict[int, str] = {}
        self._sweep_at = _IN_MEMORY
        self.touched: set[str] = set()
        """The names of those that a callback may have changed since the last snapshot."""

    def __contains__(self, object_id: int) -> bool:
        return object_id in self._names

    def dumps(self, fields: object, shared_ids: Collection[int]) -> tuple[bytes, list[str]]:
        """Pickle a request's fields, with the shared objects by name. Return those names too."""
        names = []

        def name_of(value: object) -> tuple[str, bytes] | None:
            if id(value) not in shared_ids:
                return None
            if (name := self._names.get(id(value))) is None:
                name = f"spider.object:{secrets.token_hex(12)}"
                self._keep(name, value, pickle.dumps(value, protocol=4))
            names.append(name)
            return name, self._live[name].pickled

        pickler = pickle.Pickler(stream := io.BytesIO(), protocol=4)
        pickler.persistent_id = name_of  # type: ignore[method-assign]
        pickler.dump(fields)
        return stream.getvalue(), names

    def loads(self, pickled_fields: bytes) -> tuple[Any, list[str]]:
        names = []

        def named(reference: tuple[str, bytes]) -> object:
            name, pickled = reference
            if name not in self._live:
                if changed := self._read_values([name]).get(name):
                    pickled = b64decode(changed)
                self._keep(name, pickle.loads(pickled), pickled)
            names.append(name)
            return self._live[name].value

        unpickler = pickle.Unpickler(io.BytesIO(pickled_fields))
        unpickler.persistent_load = named  # type: ignore[method-assign]
        return unpickler.load(), names

    def snapshot(self) -> dict[str, str]:
        """Return those that have changed. If there are many, let go of those that nothing holds."""
        unheld = self._unheld() if len(self._live) > self._sweep_at else []
        changed = dict(self._changed({*self.touched, *unheld} & self._live.keys()))
        self.touched.clear()
        # One that has changed stays until the job has it.
        for name in (name for name in unheld if name not in changed):
            del self._names[id(self._live.pop(name).value)]
        if unheld or len(self._live) > self._sweep_at:
            self._sweep_at = max(_IN_MEMORY, 2 * (len(self._live) - len(changed)))
        return changed

    def _keep(self, name: str, value: object, pickled: bytes) -> None:
        self._live[name], self._names[id(value)] = _Entry(value, pickled), name

    def _changed(self, names: Iterable[str]) -> Iterable[tuple[str, str]]:
        for name in names:
            entry = self._live[name]
            with suppress(Exception):  # It has gained something that cannot be pickled.
                if (pickled := pickle.dumps(entry.value, protocol=4)) != entry.pickled:
                    entry.pickled = pickled
                    yield name, b64encode(pickled).decode()

    def _unheld(self) -> list[str]:
        """A dict or a list takes no weak reference, so count the strong ones."""
        entry = _Entry([], b"")
        ours = sys.getrefcount(entry.value)
        return [name for name, entry in self._live.items() if sys.getrefcount(entry.value) <= ours]
