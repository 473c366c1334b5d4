"""Pages that answer 200 in the place of another: soft 404s, shells, logins and notices."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from crawlerproj.audit.verdicts import Verdict
from crawlerproj.core.parser import Outline
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import request_target
from crawlerproj.page.content import Content
from crawlerproj.scope.actions import is_login

LOGIN, MAINTENANCE = "a login page", "a maintenance page"
_WORD = re.compile(r"\b[^\W\d_]+\b")
_INDEX_FILE = re.compile(r"/?(?:(?<=/)index\.\w+)?$")
_OUT_OF_SERVICE = re.compile(
    r"maintenance|temporarily (?:unavailable|offline|down)|service unavailable"
    r"|back (?:soon|shortly)|be right back|wartung|mantenimiento|manuten[zç]",
    re.IGNORECASE,
)
_MOST_WORDS_OF_A_NOTICE = 100
_MOST_WORDS_OF_A_SHELL = 3
_LEAST_SHARE_OF_WORDS = 0.7


@dataclass
class MissingPage:
    """The page that a site gave for a URL that cannot exist."""

    content: Content
    start: Content | None
    was_rendered: bool

    @cached_property
    def is_start_page(self) -> bool:
        return self.start is not None and self.is_like(self.start)

    @cached_property
    def is_shell(self) -> bool:
        outline, document = self.content.outline, self.content.document
        if not (outline and document and is_script_shell(outline)):
            return False
        is_blank = document.word_count <= (0 if self.was_rendered else _MOST_WORDS_OF_A_SHELL)
        return is_blank or (self.is_start_page and not self.was_rendered)

    @property
    def notice(self) -> str | None:
        """What the site gives for every URL, if that is a `LOGIN` or `MAINTENANCE`."""
        outline = self.content.outline
        return notice_in(self.content.reply, outline)[0] if outline and self.is_start_page else None

    @property
    def judgement(self) -> tuple[Verdict, str]:
        """What is known of a URL that gives this page. A real one may well give some of them."""
        if self.is_shell:
            advice = "" if self.was_rendered else ": try --render"
            return Verdict.UNSURE, f"an application's shell, as any URL gives{advice}"
        if self.is_start_page or is_login(self.content.reply.url):
            what = "the start page" if self.is_start_page else LOGIN
            return Verdict.UNSURE, f"{what}, as any URL gives"
        return Verdict.BROKEN, "soft 404: the page that the site gives for a URL that cannot exist"

    def is_owed_to(self, url: str) -> bool:
        """Say whether the URL is this page's own address, in any spelling, or the site's root."""
        own = [self.content, *([self.start] if self.start and self.is_start_page else [])]
        return not self.is_shell and _place(url) in ("", *(_place(each.reply.url) for each in own))

    def is_like(self, page: Content) -> bool:
        """Say whether a page says the same, apart from its address and the site's template."""
        ours = self.content
        address = _words(unquote(request_target(page.reply.url) + " " + ours.reply.url))
        if not (page.document and ours.document):
            return False
        if not (_words(page.document.title) ^ _words(ours.document.title)) <= address:
            return False  # This spares nearly every page the full reading.
        assert page.outline and ours.outline
        if not (_words(page.outline.first_heading) ^ _words(ours.outline.first_heading)) <= address:
            return False
        if not set(page.identity).isdisjoint(ours.identity):
            return True
        usual = address | (_prose(self.start) if self.start else set())
        said, expected = _prose(page) - usual, _prose(ours) - usual
        return len(said & expected) > _LEAST_SHARE_OF_WORDS * len(said | expected)


def is_script_shell(outline: Outline) -> bool:
    """Say whether a page has scripts, but no heading and no link: its HTML is not its content."""
    if outline.first_heading or any(r.kind == "link" and r.text for r in outline.references):
        return False
    return outline.has_scripts


def notice_in(reply: Reply, outline: Outline) -> tuple[str, str] | tuple[None, None]:
    """Return whether a page is a `LOGIN` or `MAINTENANCE`, and the words that it has."""
    is_down = _OUT_OF_SERVICE.search(f"{outline.title} {outline.first_heading}")
    if is_down or outline.asks_for_password:
        words = _prose(Content(reply)) - _words(unquote(reply.url))
        if len(words) <= _MOST_WORDS_OF_A_NOTICE:
            return MAINTENANCE if is_down else LOGIN, " ".join(sorted(words))
    return None, None


def _words(text: str | None) -> set[str]:
    return set(_WORD.findall((text or "").lower()))


def _prose(page: Content) -> set[str]:
    return _words(page.outline.text(with_links=False) if page.outline else None)


def _place(url: str) -> str:
    return _INDEX_FILE.sub("", request_target(url).partition("?")[0])
