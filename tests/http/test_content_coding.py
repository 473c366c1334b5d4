import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest

from crawlerproj.core.failures import FetchError
from crawlerproj.core.reply import Reply
from crawlerproj.http.content_coding import decode_body
from tests.archive.samples import zstd

TEXT = random.Random(0).randbytes(150_000).hex().encode()
CODINGS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
]
each_coding = pytest.mark.parametrize(("coding", "compress"), CODINGS)


def decode(body, *codings, limit=10**6, truncated=None):
    headers = [("Content-Encoding", coding) for coding in codings]
    return decode_body(Reply("http://a.test/", 200, headers, body, truncated), limit)


@each_coding
def test_decodes_up_to_the_limit(coding, compress):
    assert decode(compress(TEXT), coding.upper(), limit=len(TEXT)) == TEXT
    assert decode(b"", coding) == b""
    for body, limit in [(TEXT, len(TEXT) - 1), (bytes(5_000_000), 1000)]:
        with pytest.raises(FetchError, match=f"Too large: body is over {limit} bytes") as caught:
            decode(compress(body), coding, limit=limit)
        assert (caught.value.status, caught.value.retryable) == (200, False)


@each_coding
def test_a_cut_stream_fails_unless_we_cut_it(coding, compress):
    cut = compress(TEXT)[:-10]
    with pytest.raises(FetchError, match=f"ConnectionError: {coding} body cut short") as caught:
        decode(cut, coding)
    assert caught.value.retryable
    part = decode(cut, coding, truncated="length")
    assert TEXT.startswith(part)
    assert len(part) > len(TEXT) / 2


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
def test_a_broken_stream_is_retryable(coding):
    with pytest.raises(FetchError, match=f"ConnectionError: broken {coding} body") as caught:
        decode(b"\xff" * 50, coding)
    assert caught.value.retryable


@pytest.mark.parametrize(
    ("body", "codings"),
    [
        (b"one two", ["none"]),
        (b"one two", ["identity, UTF-8", ""]),
        (gzip.compress(b"one two"), ["x-gzip"]),
        (gzip.compress(b"one two"), ["deflate"]),
        (gzip.compress(b"one two") + b"\n<!-- cached -->", ["gzip"]),
        (gzip.compress(b"one two")[:-8], ["gzip"]),
        (gzip.compress(b"one two")[:-3], ["gzip"]),
        (gzip.compress(b"one ") + gzip.compress(b"two"), ["gzip"]),
        (zstd.compress(b"one ") + zstd.compress(b"two"), ["zstd"]),
        (brotli.compress(gzip.compress(b"one two")), ["gzip, br"]),
        (gzip.compress(gzip.compress(b"one two")), ["gzip", "gzip"]),
        (gzip.compress(b"one two"), ["gzip, gzip"]),
        (gzip.compress(b"one two"), ["br"]),
        (zlib.compress(b"one two"), ["gzip"]),
        (zstd.compress(b"one two"), ["gzip"]),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else "",
)
def test_what_servers_send(body, codings):
    assert decode(body, *codings) == b"one two"


def test_the_work_is_bounded():
    with pytest.raises(FetchError, match="more than 5 content codings"):
        decode(b"x", *["gzip"] * 6)
    with pytest.raises(FetchError, match="broken gzip body"):
        decode(gzip.compress(b"") * 10_001, "gzip")
    with pytest.raises(FetchError, match="Too large"):
        decode(b"plain", limit=4)


@pytest.mark.parametrize("truncated", [None, "length"])
@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
def test_text_that_is_labelled_as_compressed_is_read(coding, truncated):
    pages = ["<!doctype html><p>é", "\n<html>" + "word " * 999, "User-agent: *", '{"a": 1}', "ok"]
    for page in pages:
        for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16"):
            body = page.encode(encoding)
            assert decode(body, coding, truncated=truncated) == body


@each_coding
@pytest.mark.parametrize("limit", [4_000_000, 6_000_000], ids=["too large", "cut short"])
def test_an_error_does_not_hold_what_was_inflated(coding, compress, limit):
    body = compress(bytes(5_000_000) + TEXT)[:-20]
    tracemalloc.start()
    try:
        with pytest.raises(FetchError) as kept:
            decode(body, coding, limit=limit)
        assert tracemalloc.get_traced_memory()[0] < 500_000, kept.value
    finally:
        tracemalloc.stop()
