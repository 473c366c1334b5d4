"""What the user asked an export for."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from crawlerproj.core.errors import UsageError
from crawlerproj.core.result import timestamp

if TYPE_CHECKING:
    from crawlerproj.page.fields import Field

_ADDED_BY = {
    "changed": ("change",),
    "full": (
        *("final_url", "depth", "referrer", "content_type", "content_hash"),
        *("duplicate_of", "near_duplicate_of", "last_error"),
    ),
    "meta": (
        *("description", "canonical", "language", "first_heading", "published", "modified"),
        *("robots", "opt_outs", "author", "structured_data"),
    ),
    "text": ("text",),
    "markdown": ("markdown",),
}
_ROW_OPTIONS = {"full", "text", "markdown", "meta", "unique", "pages", "field"}
_FILTERS = {"changed", "since", "respect_opt_outs", "follow"}
_CONFLICTS = (
    ("skipped", _ROW_OPTIONS | _FILTERS | {"links"}, "lists URLs that have no page"),
    ("links", _ROW_OPTIONS, "lists links, not pages"),
    ("follow", {"full", "unique"}, "cannot wait for the last page to find duplicates"),
)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Each field is the command's option of that name."""

    full: bool = False
    skipped: bool = False
    text: bool = False
    unique: bool = False
    markdown: bool = False
    meta: bool = False
    respect_opt_outs: bool = False
    pages: bool = False
    links: bool = False
    changed: bool = False
    since: str | None = None
    follow: bool = False
    field: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, others, why in _CONFLICTS:
            if name in self.given and (clashing := others & self.given):
                raise UsageError(f"{spelled({name})} {why}: drop {spelled(clashing)}")
        if self.since is not None:
            object.__setattr__(self, "since", _as_timestamp(self.since))

    def only(self, options: set[str]) -> "Selection":
        return Selection(**{name: getattr(self, name) for name in options})

    def to_words(self) -> list[str]:
        """Spell it as options of a command."""
        words = [spelled({name}) for name in sorted(self.given - {"since", "field"})]
        words += [f"--field={option}" for option in self.field]
        return words + ([f"--since={self.since}"] if self.since else [])

    @cached_property
    def selectors(self) -> "list[Field]":
        if not self.field:
            return []
        from crawlerproj.page.fields import parse_field  # It loads lxml.

        return [parse_field(option) for option in self.field]

    @property
    def added_fields(self) -> list[str]:
        given = self.given
        names = [name for option in _ADDED_BY if option in given for name in _ADDED_BY[option]]
        if self.changed and (self.text or self.markdown):
            names.append("diff")
        return names + [selector.name for selector in self.selectors]

    @property
    def given(self) -> set[str]:
        return {each.name for each in fields(self) if getattr(self, each.name) != each.default}

    @property
    def finds_duplicates(self) -> bool:
        return self.full or self.unique

    @property
    def finds_opt_outs(self) -> bool:
        return self.meta or self.respect_opt_outs

    @property
    def needs_archive(self) -> bool:
        return bool(self.given & {"text", "markdown", "links", "field"}) or self.finds_opt_outs


def spelled(names: set[str]) -> str:
    """As the user typed them."""
    return " and ".join(f"--{name.replace('_', '-')}" for name in sorted(names))


def _as_timestamp(time: str) -> str:
    """Written as `fetched_at` is, so that the two compare as texts."""
    try:
        moment = datetime.fromisoformat(time.strip().removesuffix(" UTC"))
        return timestamp(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        raise UsageError(
            f"--since needs a time such as 2026-03-04 or 2026-03-04T09:15:00Z, not {time!r}"
        ) from None
