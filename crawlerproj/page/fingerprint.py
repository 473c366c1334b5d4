"""What is kept of a page's text in order to find and confirm its near-duplicates."""

import re
import zlib
from array import array
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise

from crawlerproj.core.parser import Outline
from crawlerproj.page.dates import without_incidental_dates

SIMHASH_BITS = 320
MIN_SIMILARITY = 0.9

_SKETCH_SIZE = 128
_MIN_SHINGLES = 10
_MAX_CHARACTERS = 8_000_000

_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"  # Thai, Japanese and Chinese: a character is a word.
_UNSPACED_WORD = re.compile(f"([{_UNSPACED}])")
_MARKS_BEYOND_ASCII = re.compile(f"[^\\0-\\x7f\\w{_UNSPACED}]")
_ASCII_MARKS = bytes(code for code in range(128) if not re.match(r"\w", chr(code)))
_MARKS_AS_SPACES = bytes.maketrans(_ASCII_MARKS, b" " * len(_ASCII_MARKS))


@dataclass(frozen=True, slots=True)
class Fingerprint:
    simhash: int
    text: bytes
    """A sketch of all the text."""
    prose: bytes
    """A sketch of the text outside links. It tells pages apart whose text is mostly one menu."""

    def resembles(self, text: bytes, prose: bytes) -> bool:
        return min(_similarity(self.text, text), _similarity(self.prose, prose)) >= MIN_SIMILARITY


def fingerprint(outline: Outline) -> Fingerprint | None:
    """Sketch a page's text. None if it has too little to judge by, or too much."""
    if sum(map(len, outline.markup)) > _MAX_CHARACTERS:
        return None
    text = _shingles(outline.text())
    if len(text) < _MIN_SHINGLES:
        return None
    prose = _shingles(outline.text(with_links=False))
    return Fingerprint(_simhash(text), _sketch(text), _sketch(prose))


def _shingles(text: str) -> set[bytes]:
    """Give each pair of neighbouring words. Splitting bytes is faster than matching each word."""
    text = without_incidental_dates(" ".join(text.lower().split()))
    if not text.isascii():
        text = " ".join(_UNSPACED_WORD.split(_MARKS_BEYOND_ASCII.sub(" ", text)))
    return set(map(b" ".join, pairwise(text.encode().translate(_MARKS_AS_SPACES).split())))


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
