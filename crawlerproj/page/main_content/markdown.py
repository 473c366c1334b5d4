"""A tree as GitHub-flavoured Markdown."""

import re
from html import unescape
from types import ModuleType

from lxml import etree

from crawlerproj.core.errors import UsageError
from crawlerproj.page.main_content.formulas import DOLLAR
from crawlerproj.page.main_content.tree import Element

_UNWRAPPED = 1 << 30

# A page that says "<script>" must not become one that has a script. The library escapes either no
# such sign, or every dot and hyphen too. So the signs in prose pass through it in disguise, and are
# escaped afterwards where Markdown would read them as markup.
_STAND_INS = {"&lt;": "\ufdd0", "(": "\ufdd1", "`": "\ufdd2", "\\": "\ufdd3", "_": "\ufdd7"}
_STAND_INS |= {"~": "\ufdd8", "&amp;": "\ufdd9", "!": "\ufdda", ":": "\ufddb", "*": "\ufddc"}
_SIGN = r"&lt;|[(`\\_]|~(?=~)|(?<=~)~|&amp;(?=#?\w+;)|!(?=<a )|(?<=]):"
_CODE = "|".join(rf"<{tag}\b.*?</{tag}>" for tag in ("pre", "code", "kbd", "samp", "tt"))
_TAG = r"""<(?!img )(?:[^>"']++|"[^"]*+"|'[^']*+')*>"""
_UP_TO_A_SIGN = re.compile(
    rf"((?:[^<&(`\\_~!:]++|{_CODE}|{_TAG}|(?<=[^\W_])_++(?=\w)|(?!{_SIGN})[&~!:]){{0,1000}})"
    rf"(<img [^>]*+>|{_SIGN})?",
    re.DOTALL,
)
_ALT = re.compile(r"""(?<= alt=)(?:"[^"]*+"|'[^']*+')""")
_WOULD_BE_MARKUP = re.compile(
    r"\ufdd0(?=[A-Za-z/!?]|[^\s@]{1,64}@)|(?<=])\ufdd1|\ufdd3(?![A-Za-z0-9 ])|\ufdda(?=\[)"
    r"|[\ufdd2\ufdd8\ufdd9\ufddc]"
)
_WOULD_BE_A_RULE_OR_DEFINITION = re.compile(
    r"^[-+>\d. ]*+(?=(?:\ufdd7 *+){3,}$|\[[^\]\n]*+]\ufddb)", re.MULTILINE
)
_PARAGRAPH = re.compile(r".++(?:(?<=  )\n.++)*")
_OPENS_EMPHASIS = re.compile(r"(?<![\w\ufdd7])\ufdd7++(?=\S)")
_CLOSES_EMPHASIS = re.compile(r"(?<=[^\s\ufdd7])\ufdd7++(?!\w)")
# Nothing is escaped in a formula. A space, which TeX ignores, keeps it from being markup.
_TEX_STAND_INS = {"\\": "\ufdd5", "*": "\ufdd6", "_": "\ufddd", "~": "\ufdde"}
_FORMULA = re.compile(rf"({DOLLAR}{DOLLAR}?)[^<{DOLLAR}]+\1")
_MARKUP_IN_TEX = re.compile(
    r"(?<=&lt;)(?=[A-Za-z/!?])|(?<=])(?=\()|(?<=\\)(?=`)|(?<=&amp;)(?=\w+;)"
)
_STRAY_STAND_INS = re.compile("[\ufdd0-\ufdd3\ufdd5-\ufdde]")


def require_markdown() -> ModuleType:
    try:
        import html_to_markdown
    except ImportError as error:
        raise UsageError("Markdown needs the `text` extra: crawlerproj[text]") from error
    return html_to_markdown


def write_markdown(root: Element, base_url: str) -> str:
    library = require_markdown()
    options = library.ConversionOptions(
        base_url=base_url,
        extract_metadata=False,
        # What is to be left out is gone already.
        preprocessing=library.PreprocessingOptions(enabled=False),
        hidden_content="all",
        inline_data_media="alt_text_only",
        expand_abbreviations=False,
        include_blockquote_citations=False,
        compact_tables=True,
        wrap=True,
        wrap_width=_UNWRAPPED,
        escape_asterisks=True,
    )
    html = etree.tostring(root, method="html", encoding="unicode", with_tail=False)
    html = _FORMULA.sub(_disguise_tex, _STRAY_STAND_INS.sub("", html))
    markdown = library.convert(_UP_TO_A_SIGN.sub(_disguise, html), options).content or ""
    markdown = _WOULD_BE_MARKUP.sub(r"\\\g<0>", markdown)
    if _STAND_INS["_"] in markdown:
        markdown = _PARAGRAPH.sub(_escape_emphasis, markdown)
    markdown = _WOULD_BE_A_RULE_OR_DEFINITION.sub(r"\g<0>\\", markdown)
    for sign, stand_in in (*_STAND_INS.items(), *_TEX_STAND_INS.items(), ("$", DOLLAR)):
        markdown = markdown.replace(stand_in, unescape(sign))
    return markdown.strip().removeprefix("---\n").removesuffix("\n---").strip()


def _disguise_tex(match: re.Match[str]) -> str:
    return _MARKUP_IN_TEX.sub(" ", match[0]).translate(str.maketrans(_TEX_STAND_INS))


def _disguise(match: re.Match[str]) -> str:
    before, sign = match.groups("")
    # What is no sign is an image, whose alt text is prose too.
    return before + (_STAND_INS.get(sign) or _ALT.sub(_disguise_alt, sign))


def _disguise_alt(match: re.Match[str]) -> str:
    return _UP_TO_A_SIGN.sub(_disguise, match[0]).replace("*", _STAND_INS["*"])


def _escape_emphasis(match: re.Match[str]) -> str:
    """Underscores are markup only as a pair, so a lone `_private` stays as it is."""
    opening = _OPENS_EMPHASIS.search(paragraph := match[0])
    is_pair = opening and _CLOSES_EMPHASIS.search(paragraph, opening.end())
    return paragraph.replace(_STAND_INS["_"], r"\_") if is_pair else paragraph
