"""What the classes and the id of an element say that it is."""

import re
from functools import lru_cache
from typing import Literal

from crawlerproj.page.main_content.tree import HEADINGS, Element

Kind = Literal["unseen", "overlay", "comments", "clutter", "appeal", "note", "tools", "frame"]

_WORD_BREAK = re.compile(r"[-_]+|(?<=[a-z])(?=[A-Z])")
# Such a class tells what an element has, or what it is about, and not what it is.
_NOT_A_NAME = re.compile(
    r"^(?:tag|category|product_\w+)-|(?:^|[-_])(?:has|with|not?|label)[-_]|[:\[]"
)
_WORDS: dict[Kind, str] = {
    "unseen": r"skip (?:link|to|nav)\w*|sr only|visually hidden|screen reader|editsection|noprint",
    "overlay": r"cookies? ?(?:banner|notice|bar|law|dialog|message|consent)|cookies?(?! )|consent"
    r"|gdpr|modal|popup|popover|flyout",
    "comments": r"comments?|commentlist",
    "clutter": r"ads?|advert\w*|sponsored|breadcrumbs?|pagination|pager|reviews|byline"
    r"|author (?:bio|box|info|card|profile|details)|user (?:extras|stats)"
    r"|related (?:posts|articles|products)|(?:post|entry|article) (?:meta|author|tags)"
    r"|(?:message|post|user) signature",
    "appeal": r"share(?! price)|sharing|social|newsletter|subscribe",
    "note": r"(?:foot|side|end)?notes?|admonition|callout|tip|warning|seealso",
    "tools": r"toc|related|filters?|facets?|actions",
    "frame": r"\w*nav(?:bar|igation|header|footer)?|\w*menu|\w*sidebar|header|masthead|footer"
    r"|banner|promo|toolbar|widget|copyright|drawer|dropdown|controls|tags",
}
_PATTERNS = {kind: re.compile(rf"\b(?:{words})\b") for kind, words in _WORDS.items()}


def kind_of(element: Element) -> Kind | None:
    names, id = element.get("class", ""), element.get("id")
    if id and _kind(id) and not _is_made_of_a_title(id, element):
        names = f"{names} {id}"
    return _kind(names) or ("frame" if element.tag in ("header", "footer", "aside") else None)


def _is_made_of_a_title(id: str, element: Element) -> bool:
    """Whether it is a section's id. A section on cookies has no button, and a notice has one."""
    if id.count("-") > 2 or "sect" in f"{element.tag} {element.get('class')}":
        return True
    heading = next(element.iterchildren(*HEADINGS), None)
    if heading is None or _WORD_BREAK.sub(" ", id).lower() not in heading.xpath("string()").lower():
        return False
    return not element.xpath("(* | */*)[self::button or self::form or self::ol or self::article]")


@lru_cache(maxsize=4096)
def _kind(names: str) -> Kind | None:
    kept = (name for name in names.split() if not _NOT_A_NAME.search(name))
    words = _WORD_BREAK.sub(" ", ", ".join(kept)).lower()
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(words)), None)
