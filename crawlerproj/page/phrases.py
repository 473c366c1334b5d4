"""What a page says, in pieces small enough to tell whether any of it is new.

A trap's pages differ too: in a date, in the order of the same items, or by repeating their own
address. So dates are left out, and each word of the address counts once, apart from its phrase.
"""

import re
import string
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest

from crawlerproj.core.parser import Outline, Reference
from crawlerproj.core.url_families import family_of, without_return_addresses
from crawlerproj.core.urls import hostname, request_target
from crawlerproj.page.dates import without_dates

_MAX_CHARACTERS = 4_000_000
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
    """Give a number for each phrase and each embedded file. No two hosts share any."""
    said = "\n".join([outline.text(), *outline.json_scripts])[:_MAX_CHARACTERS].lower()
    target = _ESCAPED_ADDRESS.sub(" ", unquote_plus(request_target(url)).lower())
    # The costly patterns see only the few texts that have a number in them.
    texts = set(said.replace("\xa0", " ").split("\n"))
    numbered = set(filter(_DIGIT.search, texts))
    text = "\n".join([*(texts - numbered), _without_passing_numbers("\n".join(numbered), target)])
    text = _ESCAPED_ADDRESS.sub(" ", text) if "%" in text or "&amp;" in text else text
    address, place = {*_separated(target).split(), b"amp"}, family_of(url).encode()
    # Where a login leads back to says nothing about the login page.
    telling = set(_separated(unquote_plus(without_return_addresses(url)).lower()).split())
    embedded = {each.href for each in outline.references if _is_shown(each)}
    pictures = embedded.union(outline.lazy_sources)
    found = {_CACHE_BUSTER.sub("", each).encode(errors="replace") for each in pictures}
    for phrase in set(_separated(text).splitlines()):
        words = phrase.split()
        if not address.isdisjoint(words):
            found.update(place + word for word in address.intersection(words, telling))
            words = [word for word in words if word not in address]
        found.add(b" ".join(words))
    seed = xxh3_64_intdigest(hostname(url).encode())
    return frozenset([xxh3_64_intdigest(each, seed) for each in found])


def _is_shown(reference: Reference) -> bool:
    """What a <link> names is not: each page of a trap may have a feed of its own."""
    return reference.kind not in ("link", "refresh", "preview") and not reference.rel


def _without_passing_numbers(text: str, target: str) -> str:
    text = without_dates(text)
    if _DATED_URL.search(target):
        text = _YEAR.sub(" ", text)
    return _COUNT.sub(" ", text) if "?" in target else text


def _separated(text: str) -> bytes:
    return text.encode(errors="replace").replace(b". ", b"\n").translate(_SEPARATORS)
