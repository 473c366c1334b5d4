"""Our row, as a user of Parsel would make it."""

from datetime import UTC, datetime

from parsel import Selector

REPORTED_LINKS = 100
_VISIBLE_TEXT = "//body//text()[not(parent::script or parent::style)]"


def row(
    url: str, status: int, page: Selector, links: list[str], seconds: float
) -> dict[str, object]:
    # lxml's own xpath() spares a Selector for each piece of text.
    text = " ".join(page.root.xpath(_VISIBLE_TEXT, smart_strings=False))
    return {
        "url": url,
        "status": status,
        "title": page.xpath("/html/head/title/text()").get("").strip(),
        "word_count": len(text.split()),
        "links_found": links[:REPORTED_LINKS],
        "error": None,
        "fetched_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "duration_ms": round(seconds * 1000),
    }
