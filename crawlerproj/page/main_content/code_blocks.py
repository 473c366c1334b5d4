"""Turns what highlighters make of code into a <pre> that holds only the code's lines."""

import re

from lxml import etree

from crawlerproj.page.main_content.tree import BLOCKS, Element, outermost, remove, set_text

_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-(?:source-|text-)?|brush:\s*|sourceCode )"
    r"(?!default|none|undefined)([\w+#-]+)",
    re.ASCII,
)
_GUTTER = re.compile(
    r"line-?n(?:o|um)|gutter|numbering|[-_]nums?\b|\bln[t-]?\b|user-select:\s*none", re.IGNORECASE
)
_LINE = re.compile(r"(?:^|[\s-])line(?:\s|$)|display:\s*(?:block|flex)")
_CHANGE = re.compile(r"\b(?:diff[ -]|line .*?\b)(?:(add|ins)|remove|del)(?:e?d|erted|eted)?\b")
_KEEPS_SPACES = re.compile(r"white-space:\s*pre(?!-line)")
# Most elements only colour a token, and have a class of a letter or two.
_MORE_THAN_TOKENS = etree.XPath("descendant::*[@style or @class='ln' or string-length(@class) > 2]")
_LINE_TAG = "code-line"


def flatten_code(document: Element) -> None:
    """Leave each block its text and its language, without line numbers."""
    for table in list(document.iter("table")):
        _drop_gutter(table)
    for code in document.iter("code"):
        if _KEEPS_SPACES.search(code.get("style", "")) and _has_line_break(code):
            code.tag = "pre"
    for block in outermost(document, tag="pre"):
        after = block.getnext()  # The parser ends a <pre> where a list starts.
        if after is not None and after.tag == "ul" and _is_gutter(after):
            after.clear(keep_tail=True)
        language = _LANGUAGE.search(_language_hints(block))
        set_text(block, _lines_of(block).strip("\n").rstrip())
        if language:
            block.set("class", f"language-{language[1]}")


def _has_line_break(code: Element) -> bool:
    texts = (code.text, *(child.tail for child in code))
    return code.find("br") is not None or any("\n" in (text or "") for text in texts)


def _drop_gutter(table: Element) -> None:
    """Make a block of a table that only sets line numbers beside code."""
    rows = [cells for row in table.xpath("tr | tbody/tr") if (cells := row.findall("td"))]
    if not rows or len(rows[0]) < 2:
        return
    first, last = rows[0][0], rows[0][-1]
    has_block = bool(last.xpath("pre | div/pre"))
    if has_block and len(rows) == 1:
        is_gutter = _GUTTER.search(_looks(first)) or first.xpath("pre | div/pre")
    else:
        is_gutter = _GUTTER.search(_looks(first)) and "code" in _looks(last)
    if is_gutter and _is_numbers(first):
        remove((cell for cells in rows for cell in cells[:-1]), table)
        for caption in table.xpath("(tr | */tr)/th | caption"):
            caption.tag = "p"
            table.addprevious(caption)
        table.tag = "pre"
        table.text = None
        for part in table.xpath("tbody | tr | tbody/tr"):
            part.text = part.tail = None
        for *_, cell in rows:
            cell.tag, cell.tail = _LINE_TAG, None


def _language_hints(block: Element) -> str:
    inner = block.xpath("descendant::*[self::pre or self::code][position() < 3]")
    hints = []
    for each in (
        *inner,
        block,
        *block.xpath("ancestor::*[position() < 3][self::div or self::figure]"),
    ):
        named = each.get("data-language") or each.get("data-lang") or ""
        hints += [f"language-{named}", each.get("class", "")]
    return " ".join(hints)


def _lines_of(block: Element) -> str:
    """Its text, with a line for each <br> and for each element that CSS makes a line."""
    unwanted = list(block.iter("button", "script", "style", "svg"))
    for part in _MORE_THAN_TOKENS(block):
        if part.tag != "code" and _is_gutter(part):
            unwanted.append(part)
        elif part.tag == "span" and _LINE.search(_looks(part)):
            part.tag = _LINE_TAG
    remove(unwanted, block)
    etree.strip_tags(block, "span")
    pieces: list[str] = []
    starts: list[int] = []
    for event, part in etree.iterwalk(block, events=("start", "end")):
        if event == "start":
            starts.append(len(pieces))
            text = "\n" if part.tag == "br" else _change_sign(part) + (part.text or "")
        else:
            is_empty, text = starts.pop() == len(pieces), "" if part is block else part.tail or ""
            if part.tag == _LINE_TAG or (part.tag in BLOCKS and not is_empty):
                has_ended = not is_empty and pieces[-1].endswith("\n")
                text = ("" if has_ended else "\n") + text.removeprefix("\n")
        if text:
            pieces.append(text)
    return "".join(pieces)


def _change_sign(line: Element) -> str:
    """The "+" or "-" that CSS puts before a line of a diff."""
    change = _CHANGE.search(line.get("class", "")[:200])
    sign = "" if not change else "+" if change[1] else "-"
    return "" if (line.text or "").startswith(sign) else sign


def _is_gutter(element: Element) -> bool:
    return bool(_GUTTER.search(_looks(element))) and _is_numbers(element)


def _is_numbers(element: Element) -> bool:
    return all(re.fullmatch(r"[\d\s.:|]*", text) for text in element.itertext())


def _looks(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('style', '')}"
