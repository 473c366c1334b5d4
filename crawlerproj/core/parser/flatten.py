"""Reduce a page to flat, tidy markup that every parser reads alike and in linear time.

Parsers part ways, and turn quadratic, on deep nesting, stray tags and what is left open. A row
needs none of that: only the text, the title and the tags that hold links.
"""

from collections import Counter
from itertools import compress, count

from crawlerproj.core.parser.tokens import ATTRIBUTE, TAG, TOKEN

# What each tag becomes, and the attribute that holds its URL.
_LINKS = {
    "a": ("a", "href"),
    "base": ("base", "href"),
    "area": ("area", "href"),
    "frame": ("area", "src"),
    "iframe": ("area", "src"),
}
_WANTED = frozenset({"href", "src", "http-equiv", "content"})


def flatten(html: str) -> str:
    """The page's counted text, with a space for each tag that went, and these tags alone:

    <a href> and </a>; <area href>, also for a frame; <base href>; <meta content> for a refresh;
    and the page's one <title>. Character references are left for the back end.
    """
    parts = TOKEN.split(html.replace("\0", "\ufffd"))
    texts: list[str] = parts[::3]
    tags = [f" <{anchor}" if anchor else " " for anchor in parts[1::3]]
    notable: list[str] = parts[2::3]
    del parts

    scopes = _Scopes()
    done = 0
    for index in compress(count(), notable):
        scopes.hide(texts, tags, done, index + 1)
        tags[index] = f" {scopes.rewrite(notable[index])} "
        done = index + 1
    tags.append(" ")
    scopes.hide(texts, tags, done, len(tags))

    flat = texts + tags
    flat[::2], flat[1::2] = texts, tags
    return "".join(flat)


class _Scopes:
    """Which of the elements that change the meaning of their content are open."""

    def __init__(self) -> None:
        self._open: Counter[str] = Counter()
        self._titled = False

    def hide(self, texts: list[str], tags: list[str], start: int, end: int) -> None:
        """Blank a stretch if it is hidden. Links in <noscript> stay, as we run no scripts."""
        if self._open["template"]:
            tags[start:end] = [" "] * (end - start)
        if self._open["template"] or self._open["noscript"]:
            texts[start:end] = [""] * (end - start)

    def rewrite(self, token: str) -> str:
        """Take note of a tag or raw element, and return what stands for it."""
        tag = TAG.match(token)
        if tag is None or tag[3] is None:
            return ""
        name = tag[1].lower()
        if name.lstrip("/") in ("svg", "template", "noscript"):
            self._enter_or_leave(name, self_closing=tag[3].endswith("/>"))
            return ""
        if self._open["template"]:
            return ""
        if name == "/a":
            return "</a>"
        if name == "meta":
            return _refresh(tag[2])
        if name in _LINKS:
            flat_name, source = _LINKS[name]
            url = _attributes(tag[2]).get(source)
            return "" if url is None else f'<{flat_name} href="{url}">'
        return "" if self._open["noscript"] else self._raw_text(name, token[tag.end() :])

    def _enter_or_leave(self, name: str, *, self_closing: bool) -> None:
        if name == "/noscript":
            # Browsers read <noscript> as raw text, so it does not nest.
            self._open["noscript"] = 0
        elif self._open["noscript"]:
            return
        elif name.startswith("/"):
            self._open[name[1:]] = max(0, self._open[name[1:]] - 1)
        elif not self_closing:
            self._open[name] += 1

    def _raw_text(self, name: str, content: str) -> str:
        if name in ("xmp", "plaintext"):
            content = content.replace("&", "&amp;")
        content = content.replace("<", "&lt;")
        if name != "title":
            return content
        if self._titled or self._open["svg"]:
            return ""
        self._titled = True
        return f"<title>{content}</title>"


def _refresh(source: str) -> str:
    if "refresh" not in source.lower():
        return ""
    attributes = _attributes(source)
    if attributes.get("http-equiv", "").strip().lower() != "refresh":
        return ""
    return f'<meta content="{attributes.get("content", "")}">'


def _attributes(source: str) -> dict[str, str]:
    """The first value of each attribute that we use, fit to stand in double quotes."""
    values: dict[str, str] = {}
    for found in ATTRIBUTE.finditer(source):
        name = found[1].lower()
        if name in _WANTED and name not in values:
            value = found[2] or ""
            value = value[1:-1] if value.startswith(("'", '"')) else value
            values[name] = value.replace('"', "&quot;")
    return values
