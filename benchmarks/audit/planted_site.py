"""A copy of a manual with faults planted in it, and a judge of what a checker reports."""

import random
import shutil
from functools import cache
from itertools import cycle
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import lxml.html

FAULTS_OF_EACH_KIND = 5
# The markup, and the URL that is broken. `n` makes each one differ.
_FAULTS = (
    ('<a href="{url}">a page</a>', "{site}gone-{n}.html"),
    ('<a href="{url}">an anchor</a>', "{site}index.html#gone-{n}"),
    ('<a href="{url}">another host</a>', "{outside}gone-outside-{n}.html"),
    ('<img src="{url}" alt="">', "{site}gone-{n}.png"),
    ('<img src="{site}planted.png" srcset="{url} 2x" alt="">', "{site}gone-{n}-2x.png"),
    ('<script src="{url}"></script>', "{site}gone-{n}.js"),
    ('<link rel="stylesheet" href="{url}">', "{site}gone-{n}.css"),
    ('<link rel="stylesheet" href="{site}planted-{n}.css">', "{site}gone-{n}-background.png"),
)
# These all work in a browser.
_DECOYS = """
<a href="{site}index.html#top">top</a> <a href="{site}index.html#:~:text=a">a text</a>
<a name="planted-name"></a> <a href="#planted-name">a name</a>
<p id="planted-é"><a href="#planted-%C3%A9">an escaped id</a></p>
<a href="{outside}planted.png">another host</a> <!-- <a href="{site}commented-out.html"> -->
<img src="{site}planted.png" srcset="{site}planted,wide.png 2x" alt="">
"""


class PlantedSite:
    def __init__(self, manual: Path, root: Path, server: str, base: str | None) -> None:
        """`root` is served at `server`. Under the name localhost it stands for another site.

        With a `base`, that is the site's address, and the server is a preview.
        """
        url, path = base or server, urlsplit(base or server).path[1:]
        self.root, self.folder = root, (folder := root / path)
        self.url, self.served_at = url, server + path
        self.outside = self.served_at.replace("127.0.0.1", "localhost")
        shutil.copytree(manual, folder, dirs_exist_ok=True, ignore=_dangling_links)
        self.pages = sorted(folder.rglob("*.html"))
        self.planted: set[str] = set()
        self._plant()
        # lychee is given every file. By the sitemap, the crawlers know them all too.
        entries = "".join(f"<url><loc>{self.url_of(page)}</loc></url>" for page in self.pages)
        namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
        (folder / "all.xml").write_text(f'<urlset xmlns="{namespace}">{entries}</urlset>')
        (root / "robots.txt").write_text(f"Sitemap: {url}all.xml\n")

    def url_of(self, file: Path) -> str:
        return self.url + quote(str(file.relative_to(self.folder)))

    def fault_in(self, url: str) -> str | None:
        """What is broken, by the files and by a parser that none of the checkers uses."""
        parts = urlsplit(url)
        if not url.startswith((self.url, self.outside)) or "commented-out" in url:
            return None
        file = self.root / unquote(parts.path).lstrip("/")
        file = file / "index.html" if file.is_dir() else file
        if not file.is_file():
            return url.partition("#")[0]  # One fault, however many of its anchors are linked to.
        name = unquote(parts.fragment).partition(":~:")[0]
        is_there = file.suffix != ".html" or name in ("", "top") or name in _anchors(file)
        return None if is_there else url

    def _plant(self) -> None:
        places = {"site": self.url, "outside": self.outside}
        whole = [page for page in self.pages if b"</body>" in page.read_bytes()]
        pages = cycle(random.Random(1).sample(whole, len(whole)))
        for name in ("planted.png", "planted,wide.png"):
            (self.folder / name).write_bytes(b"\x89PNG")
        for n in range(FAULTS_OF_EACH_KIND):
            sheet = f"/* url(commented-out.png) */ p {{ background: url(gone-{n}-background.png) }}"
            (self.folder / f"planted-{n}.css").write_text(sheet)
            _append(next(pages), _DECOYS.format(**places))
            for markup, target in _FAULTS:
                self.planted.add(url := target.format(n=n, **places))
                _append(next(pages), markup.format(url=url, n=n, **places))


def _append(page: Path, markup: str) -> None:
    page.write_bytes(page.read_bytes().replace(b"</body>", f"{markup}</body>".encode(), 1))


def _dangling_links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]


@cache
def _anchors(page: Path) -> set[str]:
    tree = lxml.html.fromstring(page.read_bytes(), parser=lxml.html.HTMLParser(encoding="utf-8"))
    return set(tree.xpath("//@id | //a/@name"))
