"""Just enough HTTP/1.1 for a crawler: GET and HEAD, with keep-alive."""

import asyncio
import socket
import struct
import time
from http import HTTPStatus
from typing import TextIO, cast

from crawlerproj.samplesite.pages import Pages
from crawlerproj.samplesite.responses import RESET, Response, respond
from crawlerproj.samplesite.web import address

_MAX_HEAD_BYTES = 64 * 1024
_STATUS_LINES = {s.value: f"HTTP/1.1 {s.value} {s.phrase}\r\n".encode() for s in HTTPStatus}


class Connection(asyncio.BufferedProtocol):
    """Answers one request at a time, in order. `transports` holds the open connections."""

    def __init__(
        self, pages: Pages, host: int, transports: set[asyncio.Transport], log: TextIO | None
    ) -> None:
        self._pages = pages
        self._host = host
        self._transports = transports
        self._log = log
        # A plain Protocol allocates 256 KB for each read, which costs more than making a page.
        self._buffer = bytearray(2048)
        self._unread = b""
        self._delayed: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transports.add(self._transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transports.discard(self._transport)
        if self._delayed:
            self._delayed.cancel()

    def get_buffer(self, sizehint: int) -> bytearray:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._unread += self._buffer[:nbytes]
        while not self._delayed and not self._transport.is_closing():
            head, end, rest = self._unread.partition(b"\r\n\r\n")
            if not end:
                break
            self._unread = rest
            self._answer(head)
        if len(self._unread) > _MAX_HEAD_BYTES:
            self._transport.abort()

    def _answer(self, head: bytes) -> None:
        words = head.partition(b"\r\n")[0].split()
        if len(words) != 3 or words[0] not in (b"GET", b"HEAD"):
            self._send(Response(400), with_body=False, last=True)
            return
        method, target, version = words
        response = respond(self._pages, self._host, target)
        if self._log:
            path = target.decode("ascii", "backslashreplace")
            self._log.write(f"{time.time():.6f} {address(self._host)} {path} {response.status}\n")
        last = version != b"HTTP/1.1" or b"\r\nconnection: close" in head.lower()
        if delay := self._pages.web.latency + response.delay:
            self._delayed = asyncio.get_running_loop().call_later(
                delay, self._send_late, response, method == b"GET", last
            )
        else:
            self._send(response, method == b"GET", last)

    def _send_late(self, response: Response, with_body: bool, last: bool) -> None:
        self._delayed = None
        self._send(response, with_body, last)
        self.buffer_updated(0)

    def _send(self, response: Response, with_body: bool, last: bool) -> None:
        if response is RESET:
            # Closing with a linger time of zero sends RST in place of FIN.
            connection = self._transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self._transport.abort()
            return
        head = b"%b%bContent-Length: %d\r\n%b\r\n" % (
            _STATUS_LINES[response.status],
            response.headers,
            len(response.body),
            b"Connection: close\r\n" if last else b"",
        )
        self._transport.write(head + response.body if with_body else head)
        if last:
            self._transport.close()
