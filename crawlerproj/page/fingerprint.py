"""What is kept of a page in order to find and confirm its near-duplicates."""

import re
import zlib
from array import array
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise

from crawlerproj.core.parser import Outline
from crawlerproj.page.dates import without_incidental_dates
from crawlerproj.page.phrases import shown_files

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
    heading: int
    """A hash of the first heading."""
    files: bytes
    """The hashes of what the page shows or offers."""

    def resembles(self, text: bytes, prose: bytes, heading: int, files: bytes) -> bool:
        ours, theirs = set(array("I", self.files)), set(array("I", files))
        # One page may have a banner more, but not one picture in place of another.
        if heading != self.heading or (ours - theirs and theirs - ours):
            return False
        return min(_similarity(self.text, text), _similarity(self.prose, prose)) >= MIN_SIMILARITY


def fingerprint(outline: Outline) -> Fingerprint | None:
    """Sketch a page's text. None if it has too little to judge by, or too much."""
    if sum(map(len, outline.markup)) > _MAX_CHARACTERS:
        return None
    text = _shingles(outline.text())
    if len(text) < _MIN_SHINGLES:
        return None
    prose = _shingles(outline.text(with_links=False))
    heading = heading_hash(outline)
    files = array("I", [zlib.crc32(each.encode(errors="replace")) for each in shown_files(outline)])
    return Fingerprint(_simhash(text), _sketch(text), _sketch(prose), heading, files.tobytes())


def heading_hash(outline: Outline) -> int:
    """Return what near-duplicates must have in common. It is far quicker than a fingerprint."""
    return zlib.crc32(b" ".join(_words(outline.first_heading or "")))


def _shingles(text: str) -> set[bytes]:
    """Give each pair of neighbouring words."""
    return set(map(b" ".join, pairwise(_words(text))))


def _words(text: str) -> list[bytes]:
    """Split a text into words. Splitting bytes is faster than matching each word."""
    text = without_incidental_dates(" ".join(text.lower().split()))
    if not text.isascii():
        text = " ".join(_UNSPACED_WORD.split(_MARKS_BEYOND_ASCII.sub(" ", text)))
    return text.encode().translate(_MARKS_AS_SPACES).split()


def _simhash(shingles: Collection[bytes]) -> int:
    """Each bit is the one that most of the shingles' hashes have (Charikar, 2002)."""
    hashes = b"".join([blake2b(shingle).digest() for shingle in shingles])
    lowest_bits = int.from_bytes(b"\x01" * len(shingles))
    simhash = 0
    for byte in range(SIMHASH_BITS // 8):
        # One big integer holds this byte of every hash, so each vote is counted in C.
        column = int.from_bytes(hashes[byte :: blake2b.MAX_DIGEST_SIZE])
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
