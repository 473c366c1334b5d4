"""Turns formulas into TeX, whichever library set them."""

import re
from itertools import islice

from lxml import etree

from crawlerproj.core.output.text import plain_text
from crawlerproj.page.main_content.tree import Element, outermost, set_text

DOLLAR = "\ufdd4"
"""Stands for the "$" on each side of a formula, so that a writer can tell it from a price."""

_WRAPPER_CLASSES = frozenset({"katex", "katex-display", "mwe-math-element"})
_SOURCE = etree.XPath(
    "string((descendant-or-self::*/@*[name() = 'alttext' or name() = 'data-formula'"
    " or name() = 'data-tex'] | descendant::annotation[contains(@encoding, 'tex')])[1])"
)
_DELIMITED = re.compile(
    r"\\\(((?:(?!\\\().)+?)\\\)|\\\[((?:(?!\\\[(?!\d)).){1,5000}?)\\\]|\$\$([^$]+)\$\$"
    r"|\$(?!\s)([^$]+)(?<!\s)\$(?!\d)",
    re.DOTALL,
)
_TYPESETTER = re.compile("mathjax|katex", re.IGNORECASE)
_MATHML_FORMS = {
    ("mfrac", 2): r"\frac{%s}{%s}",
    ("mroot", 2): r"{%s}^{1/{%s}}",
    ("msup", 2): "%s^{%s}",
    ("msub", 2): "%s_{%s}",
    ("msubsup", 3): "%s_{%s}^{%s}",
    ("mover", 2): "%s^{%s}",
    ("munder", 2): "%s_{%s}",
    ("munderover", 3): "%s_{%s}^{%s}",
}
_MATHML_ROWS = {
    "msqrt": (r"\sqrt{%s}", ""),
    "mfenced": ("(%s)", ","),
    "mtable": (r"\begin{matrix}%s\end{matrix}", r" \\ "),
    "mtr": ("%s", " & "),
    "mtext": (r"\text{%s}", ""),
}


def write_formulas_as_tex(document: Element, html: str) -> None:
    """Replace each formula, with all the copies that are there for show, by its TeX."""
    if "math" in html or "katex" in html:
        for element in outermost(document, _is_formula):
            if tex := _tex(element):
                for copy in islice(element.itersiblings(preceding=True), 2):
                    if element.tag == "script" and copy.get("class", "").startswith("MathJax"):
                        copy.clear(keep_tail=True)
                is_block = element.xpath(
                    "boolean(descendant-or-self::*[@display = 'block' or @display = 'true'"
                    " or contains(@type, 'display') or @class = 'katex-display'])"
                )
                set_text(element, _marked(tex, is_block=is_block))
                element.tag = "div" if is_block else "span"
    scripts = (f"{script.get('src')} {script.text}" for script in document.iter("script"))
    is_typeset = "arithmatex" in html or 'class="math ' in html
    if _has_delimiters(html) and (is_typeset or any(map(_TYPESETTER.search, scripts))):
        _mark_delimited(document)


def _has_delimiters(text: str) -> bool:
    return "$" in text or "\\(" in text or "\\[" in text


def _is_formula(element: Element) -> bool:
    if element.tag == "script":
        return bool(element.get("type", "").startswith("math/tex"))
    is_wrapper = not _WRAPPER_CLASSES.isdisjoint(element.get("class", "").split())
    return is_wrapper or element.tag in ("math", "mjx-container") or element.get("role") == "math"


def _tex(formula: Element) -> str:
    source = formula.text if formula.tag == "script" else _SOURCE(formula)
    if not source and (math := next(formula.iter("math"), None)) is not None:
        source = _from_mathml(math)
    return str(source or formula.xpath("string(@aria-label | .//img/@alt)")).strip()


def _from_mathml(math: Element) -> str:
    done: dict[Element, str] = {}
    for element in reversed(list(math.iter())):  # Children before their parent.
        parts = [done.pop(child) for child in element if not child.tag.startswith("annotation")]
        if form := _MATHML_FORMS.get((element.tag, len(parts))):
            if form.startswith("%s") and len(parts[0]) > 1:
                parts[0] = f"{{{parts[0]}}}"
            done[element] = form % tuple(parts)
        else:
            form, separator = _MATHML_ROWS.get(element.tag, ("%s", ""))
            own = re.sub(r"[{}%#&$]", r"\\\g<0>", (element.text or "").strip())
            done[element] = form % (own + separator.join(parts))
    return done[math]


def _mark_delimited(document: Element) -> None:
    """Mark the TeX that a script would find in the page's text."""

    def mark(match: re.Match[str]) -> str:
        return _marked(match[match.lastindex or 0], is_block=match.lastindex in (2, 3))

    walk = etree.iterwalk(document, events=("start", "end"))
    for event, element in walk:
        part = "text" if event == "start" else "tail"
        if event == "start" and element.tag in ("pre", "code", "kbd", "samp", "script", "style"):
            walk.skip_subtree()
        elif _has_delimiters(text := getattr(element, part) or ""):
            setattr(element, part, _DELIMITED.sub(mark, plain_text(text)))


def _marked(tex: str, *, is_block: bool) -> str:
    sign = DOLLAR * (2 if is_block else 1)
    tex = re.sub(r"(?m)(?<!\\)%.*\n", " ", tex)  # On one line, a comment would take the rest.
    return f"{sign}{' '.join(tex.split())}{sign}"
