"""Digests and gzip members, made with as few releases of the GIL as can be.

The writer's thread shares the GIL with a busy event loop, and may wait 5 ms to get it back: far
longer than hashing a page takes. hashlib and zlib release it for any input of a few kilobytes, and
a compressor always does. So a record costs one release if it is worth compressing, or else none.
"""

import hashlib
import struct
import zlib
from collections.abc import Callable, Iterable

GZIP_WBITS = 31

_compress: Callable[[bytes, int, int], bytes]
try:
    from isal.isal_zlib import compress as _compress
except ImportError:
    _compress = zlib.compress

_HELD_BYTES = 2047  # The most that hashlib takes without releasing the GIL.
_LONG_BYTES = 1 << 20  # From here on, it is the event loop that would wait too long.
_STORED_BLOCK_BYTES = 0xFFFF
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"


def _pieces(data: bytes) -> Iterable[bytes | memoryview]:
    if not _HELD_BYTES < len(data) < _LONG_BYTES:
        return (data,)
    view = memoryview(data)
    return [view[at : at + _HELD_BYTES] for at in range(0, len(data), _HELD_BYTES)]


def block_digest(head: bytes, body: bytes) -> str:
    digest = hashlib.sha1(head, usedforsecurity=False)
    for piece in _pieces(body):
        digest.update(piece)
    return f"sha1:{digest.hexdigest()}"


def gzip_member(data: bytes, *, compressible: bool) -> bytes:
    if compressible and len(data) > _HELD_BYTES:
        return _compress(data, 1, GZIP_WBITS)
    return _uncompressed_member(data)


def _uncompressed_member(data: bytes) -> bytes:
    """A gzip member (RFC 1952) made of stored deflate blocks (RFC 1951, section 3.2.4)."""
    parts = [_GZIP_HEADER]
    for at in range(0, len(data), _STORED_BLOCK_BYTES):
        block = data[at : at + _STORED_BLOCK_BYTES]
        is_last = at + len(block) == len(data)
        parts += struct.pack("<?HH", is_last, len(block), len(block) ^ 0xFFFF), block
    checksum = 0
    for piece in _pieces(data):
        checksum = zlib.crc32(piece, checksum)
    parts.append(struct.pack("<II", checksum, len(data) & 0xFFFFFFFF))
    return b"".join(parts)
