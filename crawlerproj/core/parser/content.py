"""What a back end finds in flat markup."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Content:
    """Character references are decoded. URLs are as the page wrote them, in page order."""

    title: str | None = None
    text: str = ""
    hrefs: list[str] = field(default_factory=list)
    """Of <a>."""
    embedded: list[str] = field(default_factory=list)
    """Of <area>, <frame> and <iframe>."""
    refreshes: list[str] = field(default_factory=list)
    """The `content` of each meta refresh."""
    base: str | None = None
