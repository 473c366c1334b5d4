"""Cuts away what lies before and after the body of an article."""

import re
from collections.abc import Iterator

from lxml import etree

from crawlerproj.page.main_content.names import kind_of
from crawlerproj.page.main_content.sizes import Size, Sizes
from crawlerproj.page.main_content.tree import HEADINGS, PARAGRAPHS, Element, outermost, remove

_ARTICLE_CHARACTERS = 500
_TEASER_HEADING = re.compile(
    r"(?:related|similar|recommended|recent|latest|popular|more) (?:posts|articles|stories|news"
    r"|products|items|threads)|you (?:may|might) (?:also )?like|read (?:this )?next"
    r"|about the author|leave a (?:reply|comment)|customer reviews|recently viewed",
    re.IGNORECASE,
)
_HAS_LINKS = etree.XPath("boolean(descendant::*[self::a or self::img][2])")
_IS_PART_OF_THE_TEXT = etree.XPath(
    "boolean(ul | ol | dl | table | figure | a[@download] | self::*[contains(@class, 'buttons')]"
    " | (* | preceding-sibling::*[1])[self::h2 or self::h3]"
    "[not(.//a[not(starts-with(@href, '#'))])])"
)


def trim(root: Element, sizes: Sizes, around_title: set[Element]) -> None:
    if sizes[root].in_paragraphs < _ARTICLE_CHARACTERS:
        return
    unwanted = list(_teasers(root, sizes))
    if sizes[root].in_paragraphs > 0.4 * sizes[root].total:
        found = outermost(
            root, lambda each: kind_of(each) == "note" or _is_links(each, sizes[each])
        )
        unwanted += filter(_is_menu, found)
    unwanted = [each for each in unwanted if not (each in around_title or sizes[each].has_code)]
    sizes.remove(unwanted, root)
    remove(_around_the_body(root, sizes, around_title), root)


def are_alike(element: Element, other: Element) -> bool:
    """Whether they are two of a series, such as a page's sections or a blog's posts."""
    name, other_name = (each.get("class", "").split()[:1] for each in (element, other))
    is_series = element.tag in ("article", "section", "li") or (name and name == other_name)
    return element is not other and element.tag == other.tag and bool(is_series)


def _teasers(root: Element, sizes: Sizes) -> Iterator[Element]:
    """Yield the blocks that start with a heading such as "Related posts"."""
    for heading in root.iter(*HEADINGS[1:]):
        if sizes[heading].total < 60 and _TEASER_HEADING.match(heading.xpath("normalize-space()")):
            block = heading
            while (
                block.getprevious() is None
                and sizes[block].total == sizes[heading].total
                and block is not root
            ):
                block = block.getparent()
            if block is not heading and sizes[block].prose < 0.7 * sizes[root].prose:
                yield block


def _is_links(element: Element, size: Size) -> bool:
    is_block = element.tag in ("div", "section") and size.total > 12
    return is_block and not size.in_paragraphs and size.is_links(1 / 2)


def _is_menu(links: Element) -> bool:
    """Whether they are several links or a card, and no list, note, buttons or titled block."""
    return kind_of(links) != "note" and _HAS_LINKS(links) and not _IS_PART_OF_THE_TEXT(links)


def _around_the_body(root: Element, sizes: Sizes, around_title: set[Element]) -> Iterator[Element]:
    """Descend to the block that has most of the paragraphs, and yield what lies beside the way."""
    outer = root
    while len(outer):
        body = max(outer, key=lambda each: sizes[each].in_paragraphs)
        size = sizes[body]
        least = max(0.7 * sizes[root].in_paragraphs, 0.4 * size.total, 1)
        if size.in_paragraphs < least or size.total < 0.4 * sizes[outer].total:
            return
        if body.tag in PARAGRAPHS or any(_goes_with(body, each, sizes[each]) for each in outer):
            return
        yield from (each for each in body.itersiblings() if each not in around_title)
        for each in body.itersiblings(preceding=True):
            is_lead = sizes[each].in_paragraphs and body not in around_title
            is_kept = each in around_title or each.tag in (*HEADINGS, "figure", "img")
            if not (is_lead or is_kept or _wraps_a_heading(each, sizes)):
                yield each
        outer = body


def _wraps_a_heading(element: Element, sizes: Sizes) -> bool:
    """Whether it holds a heading and no more. A site's name is a link, and does not count."""
    return any(0 < sizes[each].prose == sizes[element].total for each in element.iter(*HEADINGS))


def _goes_with(body: Element, element: Element, size: Size) -> bool:
    """Whether an element beside the body is content too."""
    is_text = element.tag in PARAGRAPHS and element.tag != "h1" and size.prose > size.linked
    is_next = size.prose > 0 and are_alike(body, element)
    is_exhibit = size.has_code or kind_of(element) == "note" or element.find(".//th") is not None
    return element is not body and (is_text or is_next or is_exhibit)
