"""A sample web's URLs and HTML.

A benchmark shares its cores with this code, so a page is joined from pieces made in advance.
"""

import struct
from hashlib import shake_128
from random import Random

from crawlerproj.samplesite import prose
from crawlerproj.samplesite.web import SampleWeb, address

_PARAGRAPHS = 1024
_MENU_LINKS = 5
_LINK_BYTES = 78
_PAGE = b"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<title>%b</title>
<style>body { font: 1.1rem/1.6 serif; margin: 2rem auto; max-width: 42rem }</style>
</head>
<body>
<nav>%b</nav>
<main>
<h1>%b</h1>
%b<ul>
%b</ul>
</main>
<footer>A generated page of the crawlerproj sample web.</footer>
</body>
</html>
"""


class Pages:
    def __init__(self, web: SampleWeb, port: int) -> None:
        self.web = web
        self.origins = [f"http://{address(host)}:{port}".encode() for host in range(web.hosts)]
        random = Random(web.seed)
        self._names = [name.encode() for name in prose.names(random)]
        self._paths = [
            b"/%b/%b-%%d.html"
            % (random.choice(prose.SECTIONS).encode(), name.lower().replace(b" ", b"-"))
            for name in self._names
        ]
        self._anchors = [
            b'<a href="%%b%b">%b</a>' % pair for pair in zip(self._paths, self._names, strict=True)
        ]
        self._texts = [text.encode() for text in prose.paragraphs(random, _PARAGRAPHS)]
        text_bytes = web.page_bytes - len(_PAGE) - web.links * _LINK_BYTES
        paragraph_bytes = sum(map(len, self._texts)) / _PARAGRAPHS + len(b"<p></p>\n")
        self._paragraphs = max(1, round(text_bytes / paragraph_bytes))
        self._draws = struct.Struct(f"<{web.links}I{self._paragraphs}H")

    def path(self, page: int) -> bytes:
        return b"/" if page < self.web.hosts else self._paths[page % len(self._paths)] % page

    def url(self, page: int) -> bytes:
        return self.origins[page % self.web.hosts] + self.path(page)

    def page_at(self, host: int, path: bytes) -> int | None:
        digits = path.removesuffix(b".html").rpartition(b"-")[2]
        page = int(digits) if digits.isdigit() and len(digits) < 20 else host
        return page if page in self.web.pages_of(host) and self.path(page) == path else None

    def html(self, page: int) -> bytes:
        web, texts = self.web, self._texts
        digest = shake_128(b"%d %d" % (web.seed, page)).digest(self._draws.size)
        draws = self._draws.unpack(digest)
        host = page % web.hosts
        menu = web.pages_of(host)[: min(_MENU_LINKS, web.links // 3)]
        targets = [*menu, *web.children(page)]
        targets += self._chance_targets(host, draws[len(targets) : web.links])
        anchors = self._links(host, targets)
        body = [texts[draw % _PARAGRAPHS] for draw in draws[web.links :]]

        # Each paragraph ends with a link while there are any; the rest are listed below.
        inline = anchors[len(menu) : len(menu) + len(body)]
        body[: len(inline)] = map(b" See ".join, zip(body, inline, strict=False))
        listed = anchors[len(menu) + len(body) :]
        name = self._names[page % len(self._names)]
        title = b"%b, sheet %d | The Field Guide" % (name, page + 1)
        return _PAGE % (
            title,
            b" | ".join(anchors[: len(menu)]),
            name,
            b"<p>%b</p>\n" % b"</p>\n<p>".join(body),
            b"<li>%b</li>\n" % b"</li>\n<li>".join(listed) if listed else b"",
        )

    def _chance_targets(self, host: int, draws: tuple[int, ...]) -> list[int]:
        everywhere, nearby = self.web.pages, self.web.pages_of(host)
        hosts, count = self.web.hosts, len(nearby)
        return [
            draw % everywhere if draw < 2**32 // 4 else host + draw % count * hosts
            for draw in draws
        ]

    def _links(self, host: int, targets: list[int]) -> list[bytes]:
        hosts, origins, anchors = self.web.hosts, self.origins, self._anchors
        count = len(anchors)
        # Within a host, links take turns at being root-relative, relative and absolute.
        prefixes = (b"", b"..", origins[host])
        return [
            b'<a href="%b/">Home</a>' % origins[page]
            if page < hosts
            else anchors[page % count]
            % (prefixes[turn % 3] if page % hosts == host else origins[page % hosts], page)
            for turn, page in enumerate(targets)
        ]
