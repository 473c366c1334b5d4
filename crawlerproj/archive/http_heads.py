"""The HTTP heads that WARC records hold."""

from collections.abc import Iterable, Mapping

from crawlerproj.core.reply import Headers, Reply

RENAMED = "X-Crawler-"
"""The prefix of a header that was sent, but would be untrue or unsafe under its own name."""

_SECRET = frozenset({"set-cookie", "set-cookie2"})
_FRAMING = frozenset({"content-length", "transfer-encoding"})
HARMLESS_REQUEST_HEADERS = _FRAMING | {
    *("accept", "accept-charset", "accept-encoding", "accept-language", "cache-control"),
    *("connection", "content-type", "dnt", "from", "host", "if-modified-since", "if-none-match"),
    *("origin", "pragma", "priority", "range", "referer", "upgrade-insecure-requests"),
    *("sec-ch-ua", "sec-ch-ua-mobile", "sec-ch-ua-platform", "user-agent", "x-requested-with"),
    *("sec-fetch-dest", "sec-fetch-mode", "sec-fetch-site", "sec-fetch-user"),
}
"""The only ones that are archived. A header of any other name may hold a secret."""
_CHANGED = _SECRET | _FRAMING
_BODILESS_STATUSES = (204, 304)


def request_head(method: str, url: str, headers: Mapping[str, str]) -> bytes:
    """A request's body is never stored, so the head must not announce one."""
    authority, _, target = url.partition("://")[2].partition("/")
    fields = [
        (RENAMED + name if name.lower() in _FRAMING else name, value)
        for name, value in headers.items()
    ]
    if "Host" not in headers and "host" not in headers:
        fields.insert(0, ("Host", authority))
    return _head(f"{method} /{target} HTTP/1.1", fields)


def response_head(reply: Reply) -> bytes:
    """The reply's head, changed just enough to agree with `reply.body` and to hold no secret."""
    length = str(len(reply.body))
    needs_length = reply.status not in _BODILESS_STATUSES
    fields: Headers = []
    for name, value in reply.headers:
        key = name.lower()
        if key not in _CHANGED:
            fields.append((name, value))
        elif key == "content-length" and needs_length and value == length:
            fields.append((name, value))
            needs_length = False
        else:
            fields.append((RENAMED + name, "(not stored)" if key in _SECRET else value))
    if needs_length:
        fields.append(("Content-Length", length))
    return _head(f"{reply.version} {reply.status} {reply.reason}", fields)


def _head(first_line: str, fields: Iterable[tuple[str, str]]) -> bytes:
    lines = [first_line, *map(": ".join, fields)]
    text = "".join(lines)
    if "\n" in text or "\r" in text:  # A folded value must not end the head early.
        lines = [line.replace("\r", " ").replace("\n", " ") for line in lines]
    return "\r\n".join(lines).encode("latin-1", "backslashreplace") + b"\r\n\r\n"


def parse_response(url: str, block: bytes) -> Reply:
    """The inverse of `response_head`, with the body that follows it."""
    head, _, body = block.partition(b"\r\n\r\n")
    status_line, *lines = head.decode("latin-1").split("\r\n")
    version, status, reason = status_line.split(" ", 2)
    headers = [(name, value) for name, _, value in (line.partition(": ") for line in lines)]
    return Reply(url, int(status), headers, body, reason=reason, version=version)
