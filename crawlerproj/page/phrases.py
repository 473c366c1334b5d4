"""What a page says, in pieces small enough to tell whether any of it is new.

A trap's pages differ too: in a date, in the order of the same items, or by repeating their own
address. So dates are left out, and each word of the address counts once, apart from its phrase.
"""

import re
import string
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest

from crawlerproj.core.url_families import family_of, without_return_addresses
from crawlerproj.core.urls import hostname, request_target

_UNSEEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script(?![^<>]{0,200}json)|style)\b.*?(?:</\1|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_TAG = re.compile(r"<[^<>]*+>")
_SOURCE = re.compile(r"""src(?:set)?=["']?+([^"'\s>]++)""")
_CSS_PICTURE = re.compile(r"url\(([^()]{1,500}+)\)")
_CACHE_BUSTER = re.compile(r"(?<=[?&;=])1\d{9}(?:\d{3})?\b")
_MONTH = (
    r"(?:jan|ene|gen|f[eé][bv]|m[aä][ra]|a[pvb]r|ma[yig]|mei|jui?[nl]|giu|lug|a[uo][gû]|ago"
    r"|se[pt]|o[cktu]t|nov|d[eéi][cz])[^\W\d]{0,7}\.?"
)
_ENGLISH_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
# A pattern that starts with a class of characters is searched for much faster than one with "\b".
_MOMENT = re.compile(
    r"(\W)(?=\d|jan|feb|ma[ry]|apr|ju|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
    r"(?:\d{4}([-/.])\d\d?\2\d\d?(?:t\d\d:\d\d:\d\d|t)?|\d{4}[-/][01]\d\b"
    r"|\d\d?([-/.])\d\d?\3\d{2,4}"
    r"|\d{4}年(?:\d\d?月)?(?:\d\d?日)?|\d\d?:\d\d(?::\d\d)?(?:\.\d+)?|\d+\.\d+ ?(?:m?s|sec\w*)\b"
    rf"|{_DAY} (?:de )?{_MONTH},? (?:de )?\d{{4}}|{_DAY} {_ENGLISH_MONTH}\b"
    rf"|{_ENGLISH_MONTH}\b\.?(?: {_DAY}\b)?(?:,? \d{{4}})?"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b)"
)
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


def phrases_of(html: str, url: str) -> frozenset[int]:
    """A number for each phrase and picture. No two hosts share any."""
    html = _UNSEEN.sub("<", html).lower()
    target = _ESCAPED_ADDRESS.sub(" ", unquote_plus(request_target(url)).lower())
    # The costly patterns see only the few texts that have a number in them.
    texts = set(_TAG.split(html))
    numbered = set(filter(_DIGIT.search, texts))
    text = "\n".join([*(texts - numbered), _without_passing_numbers("\n".join(numbered), target)])
    text = _ESCAPED_ADDRESS.sub(" ", text) if "%" in text or "&amp;" in text else text
    address, place = {*_separated(target).split(), b"amp"}, family_of(url).encode()
    # Where a login leads back to says nothing about the login page.
    telling = set(_separated(unquote_plus(without_return_addresses(url)).lower()).split())
    pictures = {*_SOURCE.findall(html), *_CSS_PICTURE.findall(html)}
    found = {_CACHE_BUSTER.sub("", each).encode(errors="replace") for each in pictures}
    for phrase in set(_separated(text).splitlines()):
        words = phrase.split()
        if not address.isdisjoint(words):
            found.update(place + word for word in address.intersection(words, telling))
            words = [word for word in words if word not in address]
        found.add(b" ".join(words))
    seed = xxh3_64_intdigest(hostname(url).encode())
    return frozenset([xxh3_64_intdigest(each, seed) for each in found])


def _without_passing_numbers(text: str, target: str) -> str:
    text = _MOMENT.sub(r"\1 ", f"\n{text}")
    if _DATED_URL.search(target):
        text = _YEAR.sub(" ", text)
    return _COUNT.sub(" ", text) if "?" in target else text


def _separated(text: str) -> bytes:
    return text.encode(errors="replace").replace(b". ", b"\n").translate(_SEPARATORS)
