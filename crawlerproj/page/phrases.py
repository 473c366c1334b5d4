"""What a page says, in pieces small enough to tell whether any of it is new.

A trap's pages differ too: in a date, in the order of the same items, or by repeating their own
address. So dates are left out, and each word of the address counts once, apart from its phrase.
"""

import re
import string
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest

from crawlerproj.core.parser import Outline, Reference
from crawlerproj.core.url_families import TOKEN, family_of, without_return_addresses
from crawlerproj.core.urls import hostname, request_target
from crawlerproj.page.dates import without_dates

NOT_FOR_ROBOTS = 0
"""The phrase of a page that says both noindex and nofollow."""

_MAX_CHARACTERS = 4_000_000
_FILE = re.compile(
    r"\.(?:pdf|epub|rtf|(?:doc|xls|ppt)x?|od[tsp]|csv|txt|zip|[gx]z|tgz|bz2|7z|rar|iso|exe|msi|dmg"
    r"|deb|rpm|apk|jar|whl|mp[34]|m4a|ogg|wav|flac|mov|webm|jpe?g|png|gif|webp|avif|svg|tiff?)$",
    re.IGNORECASE,
)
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
    for file in offered_files(outline):
        # A folder may be a session's, and a calendar may offer each of its days as a file.
        folder, _, name = file.rpartition("/")
        found.add(without_dates(f"{TOKEN.sub('', folder)}/{name}").encode(errors="replace"))
    for phrase in set(_separated(text).splitlines()):
        words = phrase.split()
        if not address.isdisjoint(words):
            found.update(place + word for word in address.intersection(words, telling))
            words = [word for word in words if word not in address]
        found.add(b" ".join(words))
    seed = xxh3_64_intdigest(hostname(url).encode())
    phrases = [xxh3_64_intdigest(each, seed) for each in found]
    robots = " ".join(content.lower() for name, content in outline.meta if name == "robots")
    if "noindex" in robots and "nofollow" in robots:
        phrases.append(NOT_FOR_ROBOTS)
    return frozenset(phrases)


def options_of(url: str) -> list[int]:
    """Give a number for each parameter of the URL's query. No two paths share any."""
    place, _, query = url.partition("?")
    return [xxh3_64_intdigest(f"{place}?{each}".encode()) for each in query.split("&")]


def offered_files(outline: Outline) -> set[str]:
    """Return the paths of the documents, archives and media that a page links to."""
    paths = (each.href.partition("?")[0] for each in outline.references if each.kind == "link")
    return {path for path in paths if _FILE.search(path[-6:])}


def shown_files(outline: Outline) -> set[str]:
    """Return what a page shows or offers, without the queries that only defeat a cache."""
    shown = (each for each in outline.references if _is_shown(each))
    hrefs = [each.href for each in shown if each.kind not in ("script", "stylesheet", "font")]
    files = offered_files(outline)
    for href in [*hrefs, *outline.lazy_sources]:
        path = href.partition("?")[0]
        files.add(path if _FILE.search(path[-6:]) else _CACHE_BUSTER.sub("", href))
    return files


def _is_shown(reference: Reference) -> bool:
    """What a <link> names is not: each page of a trap may have a feed of its own."""
    return reference.kind not in ("link", "refresh") and not reference.rel


def _without_passing_numbers(text: str, target: str) -> str:
    text = without_dates(text)
    if _DATED_URL.search(target):
        text = _YEAR.sub(" ", text)
    return _COUNT.sub(" ", text) if "?" in target else text


def _separated(text: str) -> bytes:
    return text.encode(errors="replace").replace(b". ", b"\n").translate(_SEPARATORS)
