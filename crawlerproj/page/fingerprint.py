"""What is kept of a page's text in order to find and confirm its near-duplicates."""

import re
import zlib
from array import array
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise

from crawlerproj.page.dates import without_incidental_dates

SIMHASH_BITS = 320
MIN_SIMILARITY = 0.9

_SKETCH_SIZE = 128
_MIN_SHINGLES = 10
_MAX_HTML_CHARS = 8_000_000

# Every pattern ends at the end of the text at the latest, so broken markup is read in linear time.
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|template)\b.*?(?:</\1[^>]*>?|\Z)", re.S)
_LINK = re.compile(r"<a\s[^<>]*?\bhref\b.*?(?:</a\s*>|\Z)", re.S)
_MARKUP = re.compile(r"<[a-z/!?][^>]*>?|&#?\w{1,32};")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"  # Thai, Japanese and Chinese: a character is a word.
_WORD = re.compile(f"[^\\W{_UNSPACED}]+|[{_UNSPACED}]")


@dataclass(frozen=True, slots=True)
class Fingerprint:
    simhash: int
    text: bytes
    """A sketch of all the text."""
    prose: bytes
    """A sketch of the text outside links. It tells pages apart whose text is mostly one menu."""

    def resembles(self, text: bytes, prose: bytes) -> bool:
        return min(_similarity(self.text, text), _similarity(self.prose, prose)) >= MIN_SIMILARITY


def fingerprint(html: str) -> Fingerprint | None:
    """None if there is too little text to judge by, as on a page that scripts fill, or too much."""
    if len(html) > _MAX_HTML_CHARS:
        return None
    html = _UNSEEN.sub(" ", html.lower())
    text = _shingles(html)
    if len(text) < _MIN_SHINGLES:
        return None
    return Fingerprint(_simhash(text), _sketch(text), _sketch(_shingles(_LINK.sub(" ", html))))


def _shingles(html: str) -> set[bytes]:
    """Each pair of neighbouring words."""
    text = " ".join(_MARKUP.sub(" ", html).split())
    words = _WORD.findall(without_incidental_dates(text))
    return {f"{first} {second}".encode() for first, second in pairwise(words)}


def _simhash(shingles: Collection[bytes]) -> int:
    """Each bit is the one that most of the shingles' hashes have (Charikar, 2002)."""
    width = SIMHASH_BITS // 8
    hashes = b"".join([blake2b(shingle, digest_size=width).digest() for shingle in shingles])
    lowest_bits = int.from_bytes(b"\x01" * len(shingles))
    simhash = 0
    for byte in range(width):
        # One big integer holds this byte of every hash, so each vote is counted in C.
        column = int.from_bytes(hashes[byte::width])
        for bit in range(8):
            votes = (column >> bit & lowest_bits).bit_count()
            simhash = simhash << 1 | (2 * votes > len(shingles))
    return simhash


def _sketch(shingles: Collection[bytes]) -> bytes:
    """The smallest hashes: a sample that two pages draw in the same way."""
    return array("I", sorted(map(zlib.crc32, shingles))[:_SKETCH_SIZE]).tobytes()


def _similarity(sketch: bytes, other: bytes) -> float:
    """Estimate the share of all shingles that both pages have (their Jaccard index)."""
    ours, theirs = set(array("I", sketch)), set(array("I", other))
    sample = sorted(ours | theirs)[:_SKETCH_SIZE]
    return len((ours & theirs).intersection(sample)) / len(sample) if sample else 1.0
