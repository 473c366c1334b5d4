"""The JSON in which every back end stores the model. Defaults are left out, to save space."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from crawlerproj.core.capture import Capture
from crawlerproj.core.errors import UsageError
from crawlerproj.frontier.model import HostState, Link, Purpose, Visit

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_OTHER_VERSIONS = {"before", "failed_attempt", "earlier_good"}
_DEFAULTS: dict[type, list[tuple[str, object]]] = {
    kind: [(field.name, field.default) for field in fields(kind)]
    for kind in (Capture, HostState, Visit)
}


def _set_fields(value: Capture | HostState | Visit) -> dict[str, Any]:
    return {
        name: _set_fields(held) if type(held) in _DEFAULTS else held
        for name, default in _DEFAULTS[type(value)]
        if (held := getattr(value, name)) != default
    }


def _capture(stored: dict[str, Any]) -> Capture:
    for name in stored.keys() & {"original", "source"}:
        stored[name] = _capture(stored[name])
    return Capture(**stored)


def encode_capture(capture: Capture) -> str:
    return _encode(_set_fields(capture))


def decode_capture(text: str | bytes) -> Capture:
    return _capture(json.loads(text))


def encode_visit(visit: Visit) -> str:
    """A line for the visit, then its rows, which are JSON already and so need no escaping."""
    stored = _set_fields(visit)
    rows = stored.pop("rows", "")
    return f"{_encode(stored)}\n{rows}"


def decode_visit(text: str) -> Visit:
    head, _, rows = text.partition("\n")
    return _visit(json.loads(head) | {"rows": rows or None})


def _visit(stored: dict[str, Any]) -> Visit:
    if "capture" in stored:
        stored["capture"] = _capture(stored["capture"])
    for name in stored.keys() & _OTHER_VERSIONS:
        stored[name] = _visit(stored[name])
    return Visit(**stored)


def encode_host(state: HostState) -> str:
    return _encode(_set_fields(state))


def decode_host(text: str | bytes) -> HostState:
    stored = json.loads(text)
    stored.pop("gate", None)  # Of format 1. The migration has moved it: see `gates`.
    return HostState(**stored)


def encode_text(text: str) -> bytes:
    """For a named value, which may hold any bytes that a server sent, as lone surrogates."""
    return text.encode(errors="surrogatepass")


def decode_text(stored: bytes) -> str:
    return stored.decode(errors="surrogatepass")


def queue_priority(link: Link) -> int:
    """The priority by which queues sort it, which fits 32 bits. The link keeps its own."""
    return max(-(2**31), min(link.priority, 2**31 - 1)) if link.priority else 0


def encode_link(link: Link) -> str:
    """All but the key, host and depth, which back ends keep apart, and the refusal."""
    parts: list[object] = [link.url, link.referrer]
    if link.chain or link.entries or link.purpose or link.priority or link.request:
        parts += [link.chain, link.entries, link.purpose]
    if link.priority or link.request:
        parts += [link.priority, link.request]
    return _encode(parts)


def decode_link(key: bytes, host: str, depth: int, text: str | bytes) -> Link:
    url, referrer, *rare = json.loads(text)
    if not rare:
        return Link(key, url, host, depth, referrer)
    chain, entries, purpose, *rarer = rare
    link = Link(key, url, host, depth, referrer, tuple(chain), tuple(entries), Purpose(purpose))
    if rarer:
        link.priority, link.request = rarer
    return link


def check_identity(job: str, notes: Mapping[str, str], identity: Mapping[str, str]) -> None:
    """Refuse to carry on a job with another job's command."""
    for name, value in identity.items():
        if notes.get(name, value) != value:
            raise UsageError(
                f"{job} holds another job: its {name} is {notes[name]}, not {value}. "
                "Use a new job, or that job's arguments."
            )
