"""What a test site can answer with.

An answer is one of:
  str, bytes   a 200 with that HTML; text/plain for a path that ends in .txt, XML for .xml
  int          that status, with no body
  None         a 404
  Response     see `page`, `status` and `redirect`
  Wire         takes over the socket: see `raw`, `drip`, `hang`, `reset` and `endless`
  callable     takes the `Request` and returns an answer. It has its own thread, so it may block.
"""

import select
import socket
import struct
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from http.client import responses
from itertools import chain, repeat
from typing import Any

from tests.support.log import Request

Answer = Any
Headers = Mapping[str, str | None] | Iterable[tuple[str, str | None]]

_HTML = "text/html; charset=utf-8"
_TYPES_BY_SUFFIX = {"txt": "text/plain", "xml": "application/xml"}


@dataclass(frozen=True)
class Response:
    """Content-Type (HTML) and Content-Length are added unless given. None leaves a header out."""

    body: str | bytes = b""
    status: int = 200
    headers: Headers = ()

    def parts(self) -> tuple[bytes, bytes]:
        """The head and the body, as sent."""
        body = self.body.encode() if isinstance(self.body, str) else self.body
        given = list(self.headers.items() if isinstance(self.headers, Mapping) else self.headers)
        names = {name.lower() for name, _ in given}
        usual = [("Content-Type", _HTML), ("Content-Length", str(len(body)))]
        headers = [pair for pair in usual if pair[0].lower() not in names] + given
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in headers if value is not None]
        return "\r\n".join([*lines, "", ""]).encode("latin-1"), body


@dataclass(frozen=True)
class Wire:
    """`play` gets the socket. The connection is closed afterwards, unless `keep_open`."""

    play: Callable[[socket.socket], None]
    keep_open: bool = False


def settle(answer: Answer, request: Request) -> Response | Wire:
    while callable(answer):
        answer = answer(request)
    if isinstance(answer, Response | Wire):
        return answer
    if answer is None or isinstance(answer, int):
        return Response(status=answer or 404)
    content_type = _TYPES_BY_SUFFIX.get(request.path.rpartition(".")[2], _HTML)
    return Response(answer, headers={"Content-Type": content_type})


def page(*links: str, title: str = "Page", text: str = "", headers: Headers = ()) -> Response:
    """HTML whose only words are those of `text`. Each link is written into its href as given."""
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    html = f"<!doctype html><html><head><title>{title}</title></head><body><p>{text}</p>{anchors}"
    return Response(f"{html}</body></html>", headers=headers)


def status(code: int, headers: Headers = (), body: str | bytes = b"") -> Response:
    return Response(body, code, headers)


def redirect(location: str, code: int = 302, headers: Mapping[str, str] | None = None) -> Response:
    return status(code, {"Location": location, **(headers or {})})


def sequence(*answers: Answer) -> Answer:
    """Each answer in turn, then the last one for good."""
    turns = chain(answers, repeat(answers[-1]))
    return lambda request: next(turns)


def slow(seconds: float, answer: Answer = "<title>Slow</title>") -> Answer:
    def wait(request: Request) -> Answer:
        time.sleep(seconds)
        return answer

    return wait


def raw(*pieces: bytes, pause: float = 0.01, keep_open: bool = False) -> Wire:
    """Exactly these bytes, with a pause between pieces."""
    return Wire(lambda sock: _send(sock, pieces, pause), keep_open)


def drip(response: Response | None = None, *, pause: float = 0.05, size: int = 1) -> Wire:
    """The head at once, then the body `size` bytes at a time. The default takes minutes."""
    head, body = (response or page(text="word " * 1000)).parts()
    pieces = [body[start : start + size] for start in range(0, len(body), size)]
    return raw(head, *pieces, pause=pause, keep_open=True)


def hang(after: bytes = b"") -> Wire:
    """Send `after`, then nothing until the client leaves."""

    def play(sock: socket.socket) -> None:
        sock.sendall(after)
        while sock.recv(4096):
            pass

    return Wire(play)


def reset(after: bytes = b"") -> Wire:
    """Send `after`, then a TCP reset."""

    def play(sock: socket.socket) -> None:
        if after:
            _send(sock, [after, b""], 0.05)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    return Wire(play)


def endless(
    content_type: str = "audio/mpeg", *, piece: bytes = b"x" * 16384, pause: float = 0.002
) -> Wire:
    """A 200 whose body goes on until the client leaves."""
    head, _ = Response(headers={"Content-Type": content_type, "Content-Length": None}).parts()
    return Wire(lambda sock: _send(sock, chain([head], repeat(piece)), pause))


def _send(sock: socket.socket, pieces: Iterable[bytes], pause: float) -> None:
    hangup = select.poll()
    hangup.register(sock, select.POLLHUP)
    for index, piece in enumerate(pieces):
        if index and hangup.poll(pause * 1000):
            return
        sock.sendall(piece)
