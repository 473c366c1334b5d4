"""How a job keeps a site's Content-Signal and Content-Usage lines, now and at a round's start."""

import json
from collections.abc import Callable

from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import Round


async def store_signals(
    values: NamedValues, origin: str, lines: list[str], current_round: Callable[[], Round]
) -> None:
    """Store the lines if they have changed. A round's first change keeps those that it replaces."""
    name, earlier_name = _names(origin)
    stored = await values.get([name, earlier_name])
    if (replaced := json.loads(stored.get(name, "[]"))) != lines:
        number = current_round().number
        if json.loads(stored.get(earlier_name, "{}")).get("round") != number:
            values.set(earlier_name, json.dumps({"round": number, "lines": replaced}))
        values.set(name, json.dumps(lines))


def stored_signals(reader: JobReader, origin: str, start_of: Round | None = None) -> list[str]:
    """Return the latest lines, or those that stood when the latest round began."""
    name, earlier_name = _names(origin)
    stored = reader.values([name, earlier_name])
    earlier = json.loads(stored.get(earlier_name, "{}"))
    if start_of and earlier.get("round") == start_of.number:
        return list(earlier["lines"])
    return list(json.loads(stored.get(name, "[]")))


def _names(origin: str) -> tuple[str, str]:
    return f"content-signals:{origin}", f"earlier-content-signals:{origin}"
