"""What a page says, in pieces small enough to tell whether any of it is new.

A trap's pages differ too: in a date, in the order of the same items, or by repeating their own
address. So dates are left out, and each word of the address counts once, apart from its phrase.
"""

import re
import string
from itertools import repeat
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest

from crawlerproj.core.parser import Outline, Reference
from crawlerproj.core.url_families import TOKEN, family_of, without_return_addresses
from crawlerproj.core.urls import hostname, request_target
from crawlerproj.page.dates import without_dates

_MAX_CHARACTERS = 4_000_000
_EXTENSION = re.compile(
    r"\.(?![psx]?html?\b|php|as[hp]x?\b|jsp|cfm|cgi|pl\b|do\b|ics\b|rss\b|atom\b|xml\b)"
    r"(\d?[a-z][a-z\d]{0,3})(?:\?.*)?\n",
    re.IGNORECASE,
)
"""Of a file, and not of a page or a feed."""
_TOKEN_BEFORE_NAME = re.compile(rf"{TOKEN.pattern}(?=[/&])")
_CACHE_BUSTER = re.compile(r"(?<=[?&;=])1\d{9}(?:\d{3})?\b")
_DATED_URL = re.compile(r"(?<!\d)\d{4}[-/][01]?\d(?!\d)|(?:year|date|month)=|[?&]y=\d{4}")
_YEAR = re.compile(r"\b[12]\d{3}\b")
_ESCAPED_ADDRESS = re.compile(r"%(?:25)*+[0-9a-f]{2}|&(?:amp;)++")
# Each filter of a listing changes its "1,204 results" and its "Red (17)".
_COUNT = re.compile(
    r"\(\d[\d,.]*+\)|\b(?:of|found|showing|results:?|total:?) \d[\d,.]*+"
    r"|(?<![\w,.])\d[\d,.]*+(?= (?:\w+s|found|treffer|ergebnisse)\b)"
)
_MARKS = bytes(mark for mark in string.punctuation.encode() if mark not in b",;:|")
_DIGIT = re.compile(r"\d")
_SEPARATORS = bytes.maketrans(b",;:|" + _MARKS, b"\n" * 4 + b" " * len(_MARKS))
"""Some marks end a phrase, and the others a word."""


def phrases_of(outline: Outline, url: str) -> frozenset[int]:
    """Give a number for each phrase and each file shown or offered. No two hosts share any."""
    # A file's address is read as text, since a trap may offer each of its pages as a file.
    files = [_TOKEN_BEFORE_NAME.sub("", file) for file in _offered_files(outline)]
    said = "\n".join([outline.text(), *outline.json_scripts, *files])[:_MAX_CHARACTERS].lower()
    target = _ESCAPED_ADDRESS.sub(" ", unquote_plus(request_target(url)).lower())
    # The costly patterns see only the few texts that have a number in them.
    texts = set(said.replace("\xa0", " ").split("\n"))
    numbered = list(filter(_DIGIT.search, texts))
    texts.difference_update(numbered)
    text = "\n".join([*texts, _without_passing_numbers("\n".join(numbered), target)])
    text = _ESCAPED_ADDRESS.sub(" ", text) if "%" in text or "&amp;" in text else text
    address, place = {*_separated(target).split(), b"amp"}, family_of(url).encode()
    # Where a login leads back to says nothing about the login page.
    telling = set(_separated(unquote_plus(without_return_addresses(url)).lower()).split())
    pictures = {*(each.href for each in _embedded(outline)), *outline.lazy_sources}
    found = {_CACHE_BUSTER.sub("", each).encode(errors="replace") for each in pictures}
    repeated: set[bytes] = set()
    for phrase in set(_separated(text).splitlines()):
        words = phrase.split()
        if not address.isdisjoint(words):
            repeated.update(words)
            words = [word for word in words if word not in address]
        found.add(b" ".join(words))
    found.update(place + word for word in address & telling & repeated)
    seed = xxh3_64_intdigest(hostname(url).encode())
    return frozenset(map(xxh3_64_intdigest, found, repeat(seed)))


def shown_files(outline: Outline) -> set[str]:
    """Return what a page shows or offers, without the queries that only defeat a cache."""
    hrefs = [each.href for each in _embedded(outline) if each.kind not in ("script", "font")]
    files = _offered_files(outline)
    for href in {*hrefs, *outline.lazy_sources}:
        files.update(_files_among([href]) or [_CACHE_BUSTER.sub("", href)])
    # The same file is "logo.png" on one page and "../logo.png" on another.
    return {file.lstrip("./") for file in files}


def _offered_files(outline: Outline) -> set[str]:
    links = outline.references
    return _files_among(
        [each.href for each in links if each.kind == "link" and "#" not in each.href]
    )


def _files_among(hrefs: list[str]) -> set[str]:
    """Return those that name a file, up to its name. One search of them all is the quickest."""
    lines = "\n".join([*hrefs, ""])
    ends = (found.end(1) for found in _EXTENSION.finditer(lines))
    return {lines[lines.rfind("\n", 0, end) + 1 : end] for end in ends}


def _embedded(outline: Outline) -> list[Reference]:
    """Leave out what a <link> names: each page of a trap may have a feed of its own."""
    unseen = ("link", "refresh", "preview")
    return [each for each in outline.references if each.kind not in unseen and not each.rel]


def _without_passing_numbers(text: str, target: str) -> str:
    text = without_dates(text)
    if _DATED_URL.search(target):
        text = _YEAR.sub(" ", text)
    return _COUNT.sub(" ", text) if "?" in target else text


def _separated(text: str) -> bytes:
    return text.encode(errors="replace").replace(b". ", b"\n").translate(_SEPARATORS)
