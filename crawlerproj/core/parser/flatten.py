"""Reduce a page to flat, tidy markup that every parser reads alike and in linear time.

Parsers part ways, and turn quadratic, on deep nesting, stray tags and what is left open. A row
needs none of that: only the text, the title and the tags that hold links.
"""

from itertools import compress, count

from crawlerproj.core.parser.tokens import ATTRIBUTE, TAG, TIDY_ANCHOR, token_pattern

# What each tag becomes, and the attribute that holds its URL.
_LINKS = {
    "a": ("a", "href"),
    "base": ("base", "href"),
    "area": ("area", "href"),
    "frame": ("area", "src"),
    "iframe": ("area", "src"),
}
_WANTED = frozenset({"href", "src", "http-equiv", "content"})


def flatten(html: str, *, anchor_ends: bool = False) -> str:
    """The page's counted text, with a space where tags went, and these tags alone:

    <a href>; <area href>, also for a frame; <base href>; <meta content> for a refresh; the page's
    one <title>; and </a> on request. Character references are left for the back end.
    """
    parts = token_pattern(anchor_ends=anchor_ends).split(html.replace("\0", "\ufffd"))
    texts, notable = parts[::2], parts[1::2]
    del parts

    scopes = _Scopes()
    flat = []
    done = 0
    for end in compress(count(1), notable):
        flat.append(scopes.visible(" ".join(texts[done:end])))
        flat.append(scopes.rewrite(notable[end - 1]))
        done = end
    flat.append(scopes.visible(" ".join(texts[done:])))
    # The last space settles a "<" or "&" at the very end, which html.parser would wait on.
    return " ".join([*flat, ""])


class _Scopes:
    """Which of the elements that change the meaning of their content are open."""

    def __init__(self) -> None:
        self._open = dict.fromkeys(("svg", "template", "noscript"), 0)
        self._titled = False

    def visible(self, stretch: str) -> str:
        """What counts of some text and tidy anchors. Links in <noscript> do: we run no scripts."""
        if self._open["template"]:
            return ""
        return "".join(TIDY_ANCHOR.findall(stretch)) if self._open["noscript"] else stretch

    def rewrite(self, token: str) -> str:
        """Take note of a tag or raw element, and return what stands for it."""
        tag = TAG.match(token)
        if tag is None or tag[3] is None:
            return ""
        name = tag[1].lower()
        if name.lstrip("/") in self._open:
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
