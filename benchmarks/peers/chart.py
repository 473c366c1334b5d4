"""The races as an SVG: a panel of bars for each, to a scale of its own."""

from collections.abc import Iterator, Mapping
from html import escape

from benchmarks.peers.crawlers import CRAWLERS
from benchmarks.peers.race import Results

_WIDTH, _MARGIN, _BARS_LEFT, _LONGEST_BAR = 820, 20, 210, 400
_TOP, _LINE, _PANEL_GAP = 62, 26, 16
_OURS, _PEER, _FAINT = "#1f7a5c", "#a3abb5", "#57606a"
_TITLE = "Seconds for the whole process (shorter is better)"


def draw(races: Mapping[str, Results]) -> str:
    """`races` maps a panel's heading to its results."""
    panels, top = [], _TOP
    for heading, results in races.items():
        panels.append(f'<g transform="translate(0 {top})">')
        panels += [*_panel(heading, results), "</g>"]
        top += _LINE * (len(results) + 1) + _PANEL_GAP
    size = f'width="{_WIDTH}" height="{top - _LINE}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {top - _LINE}"'
        ' role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{_TITLE}</title>",
        f'<rect {size} fill="#fff"/>',
        f'<text x="{_MARGIN}" y="30" font-size="17" font-weight="600">{_TITLE}</text>',
        *panels,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _panel(heading: str, results: Results) -> Iterator[str]:
    yield f'<text x="{_MARGIN}" font-weight="600">{escape(heading)}</text>'
    slowest = max(figures.seconds for figures in results.values())
    for place, name in enumerate(sorted(results, key=lambda name: results[name].seconds), 1):
        crawler, figures, y = CRAWLERS[name], results[name], place * _LINE
        length = max(1.0, _LONGEST_BAR * figures.seconds / slowest)
        label = escape(crawler.label)
        yield f'<text x="{_BARS_LEFT - 10}" y="{y}" text-anchor="end">{label}</text>'
        yield (
            f'<rect x="{_BARS_LEFT}" y="{y - 14}" width="{length:.1f}" height="18" rx="2"'
            f' fill="{_OURS if crawler.is_ours else _PEER}"/>'
        )
        yield (
            f'<text x="{_BARS_LEFT + length + 8:.1f}" y="{y}">{figures.seconds:.1f} s'
            f'<tspan dx="8" font-size="11" fill="{_FAINT}">{figures.rate:,.0f} pages/s,'
            f" {figures.peak_bytes / 1e6:.0f} MB</tspan></text>"
        )
