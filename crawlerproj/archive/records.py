"""WARC 1.1 records, each as one gzip member.

They are put together here rather than by a WARC library, whose streams and temporary files cost
several times the CPU. The tests have two libraries check the result.
"""

import hashlib
import json
import uuid
import zlib
from dataclasses import dataclass

from crawlerproj import __version__
from crawlerproj.archive.http_heads import response_head
from crawlerproj.core.capture import Capture
from crawlerproj.core.reply import Reply

try:
    from isal import isal_zlib as _zlib
except ImportError:
    import zlib as _zlib  # type: ignore[no-redef]

GZIP_WBITS = 31
WARC_VERSION = "WARC/1.1"
_FORMAT_FIELD, _FORMAT = "X-Crawler-Format", "2"
"""Marks a record that plain WARC does not explain. One without it is of format 1."""
_HEAD_FIELD = "X-Crawler-Head"
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
_RESPONSE_TYPE = "Content-Type: application/http; msgtype=response\r\n"
_PACKED_TYPES = frozenset(
    {"application/gzip", "application/zip", "image/avif", "image/jpeg", "image/png", "image/webp"}
)


def warc_date(timestamp: str) -> str:
    """A row's `fetched_at` as WARC writes it."""
    return timestamp.replace("+00:00", "Z")


def new_record_id() -> str:
    return f"<{uuid.uuid4().urn}>"


def warcinfo_record(file: str, date: str) -> bytes:
    fields = (
        f"WARC-Record-ID: {new_record_id()}\r\nWARC-Date: {date}\r\nWARC-Filename: {file}\r\n"
        "Content-Type: application/warc-fields\r\n"
    )
    block = f"software: crawlerproj/{__version__}\r\nformat: WARC File Format 1.1\r\n"
    return _record("warcinfo", fields, block.encode())


def response_record(
    reply: Reply,
    record_id: str,
    date: str,
    payload_hash: str,
    original: Capture | None,
    confirmed_head: bytes,
) -> bytes:
    """A response record, or a revisit record if `original` holds the payload.

    `confirmed_head` is the head that a 304 stands for, if that is not the original's.
    """
    fields = (
        f"WARC-Record-ID: {record_id}\r\nWARC-Date: {date}\r\n"
        f"WARC-Target-URI: {reply.url}\r\n"
        f"WARC-Payload-Digest: sha256:{payload_hash}\r\n"
    )
    if reply.address:
        fields += f"WARC-IP-Address: {reply.address}\r\n"
    if original is not None:
        profile = "server-not-modified" if reply.status == 304 else "identical-payload-digest"
        fields += (
            f"WARC-Profile: {_PROFILES}{profile}\r\n"
            f"WARC-Refers-To-Target-URI: {original.url}\r\n"
            f"WARC-Refers-To-Date: {original.date}\r\n"
        )
        # Given a 304's own head, pywb would replay the 304 instead of the page.
        head = confirmed_head if reply.status == 304 else response_head(reply)
        if head:
            fields += f"WARC-Truncated: length\r\n{_RESPONSE_TYPE}"
        return _record("revisit", fields, head)
    if reply.truncated:
        fields += f"WARC-Truncated: {reply.truncated}\r\n"
    head = response_head(reply)
    return _record("response", fields + _RESPONSE_TYPE, head, reply.body, packed=_is_packed(reply))


def conversion_record(reply: Reply, date: str, payload_hash: str) -> bytes:
    """A rendered page. Its block is plain HTML, so the head that describes it is in a field."""
    fields = (
        f"WARC-Record-ID: {new_record_id()}\r\nWARC-Date: {date}\r\n"
        f"WARC-Target-URI: {reply.url}\r\nWARC-Payload-Digest: sha256:{payload_hash}\r\n"
        f"Content-Type: {reply.content_type}\r\n{_FORMAT_FIELD}: {_FORMAT}\r\n"
        f"{_HEAD_FIELD}: {json.dumps(response_head(reply).decode('latin-1'))}\r\n"
    )
    return _record("conversion", fields, b"", reply.body)


def request_record(url: str, head: bytes, response_id: str, date: str, *, had_body: bool) -> bytes:
    fields = (
        f"WARC-Record-ID: {new_record_id()}\r\nWARC-Date: {date}\r\n"
        f"WARC-Target-URI: {url}\r\nWARC-Concurrent-To: {response_id}\r\n"
        "Content-Type: application/http; msgtype=request\r\n"
    )
    if had_body:
        fields += "WARC-Truncated: unspecified\r\n"
    return _record("request", fields, head)


def _is_packed(reply: Reply) -> bool:
    """Whether the body is compressed already."""
    return reply.header("content-encoding") == "gzip" or reply.media_type in _PACKED_TYPES


def _record(
    kind: str, fields: str, head: bytes, body: bytes = b"", *, packed: bool = False
) -> bytes:
    block = head + body
    header = (
        f"{WARC_VERSION}\r\nWARC-Type: {kind}\r\n{fields}"
        f"WARC-Block-Digest: sha1:{hashlib.sha1(block, usedforsecurity=False).hexdigest()}\r\n"
        f"Content-Length: {len(block)}\r\n\r\n"
    )
    record = b"".join((header.encode(), block, b"\r\n\r\n"))
    return zlib.compress(record, 0, GZIP_WBITS) if packed else _zlib.compress(record, 1, GZIP_WBITS)


@dataclass(slots=True)
class StoredRecord:
    fields: dict[str, str]
    block: bytes


def parse_record(member: bytes) -> StoredRecord:
    """Read one of our own records. Raises ValueError if it is anything else."""
    try:
        record = _zlib.decompress(member, GZIP_WBITS)
    except _zlib.error as error:  # type: ignore[misc]
        raise ValueError("it is damaged or cut short") from error
    header, _, rest = record.partition(b"\r\n\r\n")
    version, *lines = header.decode(errors="replace").split("\r\n")
    if version != WARC_VERSION:
        raise ValueError(f"it is {version[:20]!r}, and this crawlerproj reads {WARC_VERSION}")
    fields = {name: value for name, _, value in (line.partition(": ") for line in lines)}
    if (number := fields.get(_FORMAT_FIELD, _FORMAT)) != _FORMAT:
        raise ValueError(f"it is of format {number}, from a newer crawlerproj")
    head = json.loads(fields.get(_HEAD_FIELD, '""')).encode("latin-1")
    return StoredRecord(fields, head + rest.removesuffix(b"\r\n\r\n"))
