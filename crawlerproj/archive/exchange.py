"""The two WARC records that store a request and its response."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from crawlerproj.archive import records
from crawlerproj.archive.http_heads import RENAMED, request_head
from crawlerproj.core.capture import Capture, Exchange
from crawlerproj.core.failures import FetchError
from crawlerproj.core.reply import Reply
from crawlerproj.http.content_coding import decode_body

_MAX_DECODED_BYTES = 128 << 20


class EncodedExchange(NamedTuple):
    capture: Capture
    """Its file and offset are still to be filled in."""
    response: bytes
    request: bytes


def encode_exchanges(exchanges: Sequence[Exchange]) -> list[EncodedExchange]:
    """Each as if its payload were new to the archive, as most are."""
    return [encode_exchange(exchange) for exchange in exchanges]


def encode_exchange(
    exchange: Exchange, stored: Capture | None = None, confirmed_head: bytes = b""
) -> EncodedExchange:
    """Does no I/O, so any process can call it.

    `stored` is a capture with the same content hash. `confirmed_head` is the head that a 304 stands
    for, if that is not its original's.
    """
    reply = _replayable(exchange.reply)
    decoded_hash = None if reply is exchange.reply else reply.body_hash()
    content_hash = exchange.content_hash or exchange.reply.body_hash()
    shareable = _is_shareable(exchange)
    original = None
    if exchange.unchanged is not None:
        original = exchange.unchanged.original or exchange.unchanged
        content_hash, decoded_hash = original.content_hash, original.decoded_hash
    elif shareable and stored is not None and stored.decoded_hash == decoded_hash:
        original = stored

    date = records.warc_date(exchange.fetched_at)
    if exchange.source:
        record = records.conversion_record(reply, date, content_hash)
        return EncodedExchange(
            Capture("", 0, len(record), reply.url, date, content_hash), record, b""
        )
    record_id = records.new_record_id()
    response = records.response_record(
        reply, record_id, date, decoded_hash or content_hash, original, confirmed_head
    )
    head = request_head(exchange.method, reply.url, exchange.request_headers)
    request = records.request_record(
        reply.url, head, record_id, date, had_body=bool(exchange.request_body)
    )
    capture = Capture(
        file="",
        offset=0,
        length=len(response),
        url=reply.url,
        date=date,
        content_hash=content_hash,
        reusable=shareable and original is None,
        original=original,
        method=exchange.method,
        decoded_hash=decoded_hash,
    )
    return EncodedExchange(capture, response, request)


def _replayable(reply: Reply) -> Reply:
    """The reply without any content coding but gzip, the only one that every replay tool undoes.

    A body that is broken, or decodes to too much, stays as it was sent.
    """
    if reply.header_values("content-encoding") in ([], ["gzip"]):
        return reply
    try:
        body = decode_body(reply, _MAX_DECODED_BYTES)
    except FetchError:
        return reply
    if body == reply.body:
        return reply
    headers = [
        (RENAMED + name if name.lower() == "content-encoding" else name, value)
        for name, value in reply.headers
    ]
    return replace(reply, headers=headers, body=body)


def _is_shareable(exchange: Exchange) -> bool:
    """Whether one copy of this payload may serve several URLs.

    A redirect is always stored whole: its body is smaller than a reference to it would be. So is
    the answer to a POST, since a replay tool looks an original up as a GET.
    """
    reply = exchange.reply
    is_whole = bool(reply.body) and reply.truncated is None and reply.status != 206
    return is_whole and exchange.method == "GET" and not 300 <= reply.status < 400
