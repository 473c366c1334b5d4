"""What a page says, without its menus, as plain text or as Markdown.

`selection` chooses the part of the page, `tidying` evens out its markup, and `text` or `markdown`
writes it.
"""

from crawlerproj.core.urls import resolve
from crawlerproj.page.main_content.markdown import require_markdown, write_markdown
from crawlerproj.page.main_content.selection import main_element
from crawlerproj.page.main_content.text import write_text
from crawlerproj.page.main_content.tidying import drop_highlighting, tidy
from crawlerproj.page.main_content.tree import parse

__all__ = ["MainContent", "require_markdown"]


class MainContent:
    def __init__(self, html: str, url: str) -> None:
        document = parse(html)
        self._base_url = resolve(document.xpath("string((//base/@href)[1])"), url) or url
        drop_highlighting(document)
        self._element = main_element(document)
        tidy(self._element)

    def text(self) -> str:
        return write_text(self._element)

    def markdown(self) -> str:
        """Needs the `text` extra."""
        return write_markdown(self._element, self._base_url)
