"""What a page says, without its menus, as plain text or as Markdown.

One tree goes through the steps in `MainContent`, and `text` or `markdown` writes what is left.
"""

from crawlerproj.core.urls import resolve
from crawlerproj.page.main_content.anchors import heading_slugs, headings_by_anchor
from crawlerproj.page.main_content.assembly import assemble
from crawlerproj.page.main_content.code_blocks import flatten_code
from crawlerproj.page.main_content.formulas import write_formulas_as_tex
from crawlerproj.page.main_content.markdown import require_markdown, write_markdown
from crawlerproj.page.main_content.panels import open_panels
from crawlerproj.page.main_content.selection import main_element
from crawlerproj.page.main_content.text import write_text
from crawlerproj.page.main_content.tidying import tidy

__all__ = ["MainContent", "require_markdown"]


class MainContent:
    def __init__(self, html: str, url: str) -> None:
        document = assemble(html)
        self._base_url = resolve(document.xpath("string((//base/@href)[1])"), url) or url
        flatten_code(document)
        write_formulas_as_tex(document, html)
        open_panels(document)
        self._element = main_element(document, html, url)
        self._headings = headings_by_anchor(self._element)  # Tidying drops the ids of links.
        tidy(self._element)

    def text(self) -> str:
        return write_text(self._element)

    def markdown(self) -> str:
        """Needs the `text` extra."""
        return write_markdown(self._element, self._base_url)

    def markdown_anchors(self) -> dict[str, str]:
        """Return the fragment that leads to each of the page's anchors in its Markdown."""
        slugs = heading_slugs(self._element)
        return {name: slugs[each] for name, each in self._headings.items() if each in slugs}
