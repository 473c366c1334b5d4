"""Challenge pages, with which a site asks its visitor to prove that it is no bot."""

import re
from contextlib import suppress
from itertools import islice

from crawlerproj.core.charset import decode_html
from crawlerproj.core.failures import FailureKind, FetchError, failure
from crawlerproj.core.parser import read_document
from crawlerproj.core.reply import Reply
from crawlerproj.http.content_coding import decode_body

_HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-amzn-waf-action": "AWS WAF",
    "x-vercel-mitigated": "Vercel",
}
_IN_A_TAG = rb"<(?:script|div|iframe|meta)\b[^<>]{0,500}?"
_IN_A_SCRIPT = rb"<script\b[^<>]{0,500}>[^<]{0,2000}?"
# Each vendor's mark, and the most words that its challenge has. Ordinary pages, too, load the
# scripts of those whose challenge has next to none.
_MARKS = [
    (vendor, re.compile(mark), most_words)
    for vendor, mark, most_words in (
        ("Anubis", _IN_A_TAG + rb"""id=["']?anubis_challenge""", 400),
        ("Cloudflare", _IN_A_SCRIPT + rb"window\._cf_chl_opt", 150),
        ("AWS WAF", _IN_A_SCRIPT + rb"window\.gokuProps", 150),
        ("Sucuri", _IN_A_SCRIPT + rb"sucuri_cloudproxy_js", 150),
        ("HUMAN", _IN_A_TAG + rb"""id=["']?px-captcha""", 150),
        ("DataDome", _IN_A_TAG + rb"\.captcha-delivery\.com/", 30),
        ("SiteGround", _IN_A_TAG + rb"/\.well-known/sgcaptcha/", 30),
        ("Imperva", _IN_A_TAG + rb"/_Incapsula_Resource\?", 0),
    )
]
_OTHER_SCRIPT = re.compile(rb"<script\b[^<>]{0,500}\bsrc=(?![^<>]{0,200}_Incapsula_)")
_IMPERVAS_FRAME = re.compile(rb"<iframe\b[^<>]{0,500}/_Incapsula_Resource\?")
_MOST_BYTES = 256 * 1024
_LINK, _MOST_LINKS = re.compile(rb"<a "), 12


def check_challenge(reply: Reply) -> None:
    """Raise `FetchError` if the response is a challenge, whatever its status."""
    if vendor := _named_in_head(reply) or _named_in_body(reply):
        raise failure(FailureKind.CHALLENGE, f"{vendor} (HTTP {reply.status})", status=reply.status)


def _named_in_head(reply: Reply) -> str | None:
    for name, value in reply.headers:
        if (name := name.lower()) in _HEADERS and value.strip().lower() in ("challenge", "captcha"):
            return _HEADERS[name]
        if name == "x-datadome" and reply.status >= 400:  # It marks the pages that it lets by, too.
            return "DataDome"
    return None


def _named_in_body(reply: Reply) -> str | None:
    if len(reply.body) > _MOST_BYTES or not (reply.declares_html or not reply.media_type):
        return None
    with suppress(FetchError):  # Reading it as a page will tell.
        body = decode_body(reply, _MOST_BYTES)
        # This spares nearly every page the search, and stops at the first link too many.
        if any(islice(_LINK.finditer(body), _MOST_LINKS, None)):
            return None
        for vendor, mark, most_words in _MARKS:
            if mark.search(body) and _has_no_more_to_say(reply, body, most_words):
                return vendor
    return None


def _has_no_more_to_say(reply: Reply, body: bytes, most_words: int) -> bool:
    page = read_document(decode_html(body, reply.content_type)[0], reply.url)
    if most_words or _IMPERVAS_FRAME.search(body):
        return page.word_count <= (most_words or 30)
    # An application's shell has no words either, but it has scripts of its own.
    return not (page.word_count or page.links or _OTHER_SCRIPT.search(body))
