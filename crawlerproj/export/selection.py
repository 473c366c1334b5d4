"""What the user asked an export for."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime

from crawlerproj.core.errors import UsageError
from crawlerproj.core.result import timestamp

_ROW_OPTIONS = {"full", "text", "markdown", "meta", "unique", "pages"}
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

    def __post_init__(self) -> None:
        for name, others, why in _CONFLICTS:
            if name in self.given and (clashing := others & self.given):
                raise UsageError(f"{spelled({name})} {why}: drop {spelled(clashing)}")
        if self.since is not None:
            object.__setattr__(self, "since", _as_timestamp(self.since))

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
        return self.text or self.markdown or self.links or self.finds_opt_outs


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
