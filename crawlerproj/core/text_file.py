"""The lines of a text file that a user gave, whatever its encoding and line ending."""

import codecs
import io
import logging
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

logger = logging.getLogger(__name__)

MAX_LINE_LENGTH = 64 * 1024 * 1024
SAMPLE_BYTES = 4 * 1024 * 1024
"""How much of a file decides its encoding. The rest is streamed."""

_BLOCK_BYTES = 32 * 1024
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
# Joined files have byte order marks within, DOS ends a file with Ctrl-Z, and a crash leaves NULs.
_PADDING = "\ufeff\x1a\0"


class UnreadableFileError(Exception):
    """Why a file cannot be read. The text follows the file's name."""


def read_lines(file: BinaryIO) -> Iterator[str]:
    """Yield the file's lines, without their line ends. Raises `UnreadableFileError`."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    unfinished = ""
    for text in _decoded_blocks(file):
        for character in _PADDING:
            text = text.replace(character, "")
        *lines, unfinished = (unfinished + newlines.decode(text)).split("\n")
        if len(unfinished) > MAX_LINE_LENGTH:
            raise UnreadableFileError(f"it has a line of over {MAX_LINE_LENGTH >> 20} MiB")
        yield from lines
    yield unfinished


def _decoded_blocks(file: BinaryIO) -> Iterator[str]:
    sample = file.read(SAMPLE_BYTES) + file.readline(MAX_LINE_LENGTH)
    # In UTF-16, a line's end can be cut in half.
    encoding = _encoding_of(sample.removesuffix(b"\n") if len(sample) % 2 else sample)
    rest = iter(lambda: file.read(_BLOCK_BYTES) + file.readline(MAX_LINE_LENGTH), b"")
    try:
        yield from codecs.iterdecode(chain([sample], rest), encoding)
    except UnicodeDecodeError:
        raise UnreadableFileError(
            "its encoding changes part of the way; save it as UTF-8"
        ) from None
    if not encoding.startswith("utf"):
        logger.warning(
            "A file is not in UTF-8, and was read as Western European text. If its URLs have "
            "other letters, save it as UTF-8."
        )


def _encoding_of(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # No chunk is scored as prose. URLs are none, and would make sound UTF-8 lose to a wrong guess.
    matches = from_bytes(
        sample, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return matches[0].encoding
