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
# escaped afterwards where Markdown would read them as a tag, a link or code.
_STAND_INS = {"&lt;": "\ufdd0", "(": "\ufdd1", "`": "\ufdd2", "\\": "\ufdd3"}
_CODE = "|".join(rf"<{tag}\b.*?</{tag}>" for tag in ("pre", "code", "kbd", "samp", "tt"))
_TAG = r"""<(?!img )(?:[^>"']++|"[^"]*+"|'[^']*+')*>"""
_UP_TO_A_SIGN = re.compile(
    rf"((?:[^<&(`\\]++|&(?!lt;)|{_CODE}|{_TAG}){{0,1000}})(<img [^>]*+>|&lt;|[(`\\])?", re.DOTALL
)
_WOULD_BE_MARKUP = re.compile("\ufdd0(?=[A-Za-z/!?])|(?<=])\ufdd1|\ufdd2|\ufdd3(?![A-Za-z0-9 ])")
# Nothing is escaped in a formula. A space, which TeX ignores, keeps it from being markup.
_TEX_STAND_INS = {"\\": "\ufdd5", "*": "\ufdd6"}
_FORMULA = re.compile(rf"({DOLLAR}{DOLLAR}?)[^<{DOLLAR}]+\1")
_MARKUP_IN_TEX = re.compile(r"(?<=&lt;)(?=[A-Za-z/!?])|(?<=])(?=\()|(?<=\\)(?=`)")
_STRAY_STAND_INS = re.compile("[\ufdd0-\ufdd3\ufdd5\ufdd6]")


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
    for sign, stand_in in (*_STAND_INS.items(), *_TEX_STAND_INS.items(), ("$", DOLLAR)):
        markdown = markdown.replace(stand_in, unescape(sign))
    return markdown.strip().removeprefix("---\n").removesuffix("\n---").strip()


def _disguise_tex(match: re.Match[str]) -> str:
    return _MARKUP_IN_TEX.sub(" ", match[0]).translate(str.maketrans(_TEX_STAND_INS))


def _disguise(match: re.Match[str]) -> str:
    before, sign = match.groups("")
    # What is no sign is an image, whose alt text is prose too.
    return f"{before}{_STAND_INS.get(sign) or sign.replace('&lt;', _STAND_INS['&lt;'])}"
