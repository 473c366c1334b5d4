"""A forward proxy, as an answer for `serve`. The site's log shows what it was asked."""

import select
import socket
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import urlsplit

from tests.support.answers import Answer, Wire, status
from tests.support.log import Request


def forward(auth: str | None = None, names: Mapping[str, str] | None = None) -> Answer:
    """`auth` is "user:password". `names` maps hostnames that only the proxy knows to addresses."""
    expected = auth and f"Basic {b64encode(auth.encode()).decode()}"

    def answer(request: Request) -> Answer:
        if expected and request.headers.get("proxy-authorization") != expected:
            return status(407, {"Proxy-Authenticate": "Basic"})
        tunnel = request.method == "CONNECT"
        url = urlsplit(f"//{request.target}" if tunnel else request.target)
        try:
            address = (names or {}).get(url.hostname, url.hostname)
            upstream = socket.create_connection((address, url.port or 80))
        except OSError:
            return 502

        def play(client: socket.socket) -> None:
            with upstream:
                if tunnel:
                    client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                    _relay(client, upstream)
                else:
                    upstream.sendall(_origin_form(request, url.netloc))
                    with upstream.makefile("rb") as response:
                        client.sendall(response.readline() + b"Connection: close\r\n")
                        client.sendall(response.read())

        return Wire(play)

    return answer


def _origin_form(request: Request, authority: str) -> bytes:
    headers = {**request.headers, "connection": "close"}
    lines = [f"{request.method} {request.target.partition(authority)[2]} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in headers.items() if "proxy-" not in name]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _relay(one: socket.socket, other: socket.socket) -> None:
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (other if source is one else one).sendall(data)
