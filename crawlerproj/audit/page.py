"""The report as one HTML file.

Crawled text reaches the page only through the template's escaping or as JSON, which the script
shows as text nodes. The content security policy allows that one script and no request at all.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import islice

from jinja2 import Environment, StrictUndefined

from crawlerproj import __version__
from crawlerproj.audit.charts import charts, span_text
from crawlerproj.audit.findings import Severity
from crawlerproj.audit.survey import Survey
from crawlerproj.audit.tables import MOST_ROWS, tables
from crawlerproj.audit.wording import (
    PUNYCODE_LABEL,
    counted,
    readable,
    unicode_label,
    without_secrets,
)
from crawlerproj.core.canonical import NOISE
from crawlerproj.core.output import printable
from crawlerproj.core.result import timestamp
from crawlerproj.status.job import moment_text

_SCRIPTS = ("text.js", "table.js", "links.js", "views.js")
_ROWS_PER_PIECE = 200
_GRAPH_PIECE_CHARACTERS = 2_000_000
_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def as_html(survey: Survey) -> Iterator[str]:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        thousands="{:,}".format,
        printable=printable,
        readable=readable,
        counted=counted,
        moment=moment_text,
    )
    script = "".join(map(_asset, _SCRIPTS))
    first, last = survey.db.execute("SELECT min(second), max(second) FROM checked_urls").fetchone()
    return environment.from_string(_asset("report.html")).generate(
        survey=survey,
        errors=survey.findings.count(Severity.ERROR),
        warnings=survey.findings.count(Severity.WARNING),
        began=first and timestamp(first),
        span=first and span_text(last - first + 1),
        made=timestamp(),
        version=__version__,
        charts=charts(survey),
        tables=tables(survey),
        most_rows=MOST_ROWS,
        noise=NOISE.pattern,
        data=_Data(survey),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


class _Data:
    """What the script reads, in pieces, so that none of it is in memory whole."""

    def __init__(self, survey: Survey) -> None:
        self._db = survey.db
        self._labels: set[str] = set()

    def array(self, values: Iterable[object]) -> Iterator[str]:
        """Without "<", nothing in a script element can end it."""
        values, separator = islice(values, MOST_ROWS), ""
        yield "["
        while piece := list(islice(values, _ROWS_PER_PIECE)):
            yield separator + self._noted(_compact_json(piece))[1:-1].replace("<", "\\u003c")
            separator = ",\n"
        yield "]"

    def url_numbers(self) -> Iterator[str]:
        """By these the graph names the rows of the table `urls`."""
        rows = self._db.execute("SELECT number FROM urls ORDER BY number")
        return self.array(number for (number,) in rows)

    def graph(self) -> Iterator[str]:
        """Lines of `Edges.shown`, compressed, which the script opens only to look up a URL."""
        rows = self._db.execute("SELECT shown FROM edges")
        while True:
            lines, size = [], 0
            for (line,) in rows:
                lines.append(line)
                if (size := size + len(line)) > _GRAPH_PIECE_CHARACTERS:
                    break
            if not lines:
                return
            text = without_secrets(self._noted("\n".join(lines)))
            yield base64.b64encode(zlib.compress(text.encode(), 1)).decode()

    def host_labels(self) -> Iterator[str]:
        """Last. A browser cannot turn Punycode into letters, so the page brings those it needs."""
        return self.array([(label, unicode_label(label)) for label in sorted(self._labels)])

    def _noted(self, text: str) -> str:
        if "xn--" in text:
            self._labels.update(PUNYCODE_LABEL.findall(text))
        return text
