"""The back end on selectolax's lexbor, from the `fast` extra."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from crawlerproj.core.parser.content import Content


def read(flat: str) -> Content:
    return _content(_tree(flat))


def read_with_labels(flat: str) -> tuple[Content, list[str]]:
    """Also the text of each <a>, in the order of `Content.hrefs`."""
    tree = _tree(flat)
    return _content(tree), [" ".join(node.text().split()) for node in tree.tags("a")]


def _tree(flat: str) -> LexborHTMLParser:
    # A lone surrogate becomes a reference, which reads as U+FFFD.
    data = flat.encode(errors="xmlcharrefreplace")
    return LexborHTMLParser(data, options=LexborDocumentOptions.WO_EVENTS)


def _content(tree: LexborHTMLParser) -> Content:
    """Takes the title out of the tree."""

    def values(tag: str, attribute: str) -> list[str]:
        return [node.attrs.sget(attribute) for node in tree.tags(tag)]

    title = None
    for node in tree.tags("title"):
        title = node.text()
        node.decompose()
    return Content(
        title=title,
        text=tree.text(separator=" "),
        hrefs=values("a", "href"),
        embedded=values("area", "href"),
        refreshes=values("meta", "content"),
        base=next(iter(values("base", "href")), None),
    )
