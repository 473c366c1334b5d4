"""The report's charts, as labelled bars. The page draws them with CSS alone."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from typing import Any

from crawlerproj.audit.survey import Survey
from crawlerproj.audit.verdicts import TURNED_AWAY, Verdict
from crawlerproj.audit.wording import counted
from crawlerproj.core.failures import FailureKind
from crawlerproj.frontier.model import Purpose

_MILLISECOND_EDGES = (0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 30_000)
_SECOND_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400)
_ANSWER_BARS = 7
_DEPTH_BARS = 12
_TIME_BARS = 48
_MOST_COLUMNS = 7
_SHORT_NAMES: dict[int | str, str] = {
    FailureKind.CONNECTION: "No answer",
    FailureKind.DISALLOWED: "Disallowed",
    FailureKind.PRIVATE_ADDRESS: "Private",
    FailureKind.HTTP: "robots.txt",
}
_FAILED = (FailureKind.CONNECTION, FailureKind.TIMEOUT, FailureKind.INVALID_URL, FailureKind.HTTP)


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    value: int
    tone: str = "plain"


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    caption: str
    shape: str
    """`rows`, `columns`, or `timeline`: columns that are too many to label each."""
    bars: list[Bar]


def charts(survey: Survey) -> list[Chart]:
    def tally(value: str, condition: str = "1") -> Counter[Any]:
        query = f"SELECT {value} AS value, count() FROM checked_urls WHERE {condition} GROUP BY 1"
        return Counter({key: count for key, count in survey.db.execute(query) if key is not None})

    is_page = f"purpose IN ({Purpose.PAGE}, {Purpose.REQUEST}) AND verdict != '{Verdict.REDIRECT}'"
    return [
        _answers(tally("answer")),
        _latency(tally("milliseconds", "typeof(answer) = 'integer'")),
        _depth(tally("clicks", is_page)),
        _over_time(tally("second")),
    ]


def _answers(answers: Counter[int | str]) -> Chart:
    ranked = answers.most_common()
    shown = ranked if len(ranked) <= _ANSWER_BARS else ranked[: _ANSWER_BARS - 1]
    bars = [
        Bar(_SHORT_NAMES.get(answer, str(answer)), count, _tone(answer))
        for answer, count in sorted(shown, key=lambda pair: str(pair[0]))
    ]
    if rest := ranked[len(shown) :]:
        bars.append(Bar(f"{len(rest)} others", sum(count for _, count in rest), "skipped"))
    return Chart("Status codes", counted(answers.total(), "URL"), "rows", bars)


def _tone(answer: int | str) -> str:
    if isinstance(answer, str):
        return "broken" if answer in _FAILED else "unsure"
    if answer in TURNED_AWAY:
        return "unsure"
    return "working" if answer < 300 else "redirect" if answer < 400 else "broken"


def _latency(milliseconds: Counter[int]) -> Chart:
    if not milliseconds:
        return Chart("Latency", "", "columns", [])
    bins: Counter[int] = Counter()
    for duration, count in milliseconds.items():
        bins[max(1, bisect_right(_MILLISECOND_EDGES, duration)) - 1] += count
    labels = [f"<{_duration(high, '')}" for _, high in pairwise(_MILLISECOND_EDGES)] + ["more"]
    bars = [Bar(labels[index], bins[index]) for index in range(min(bins), max(bins) + 1)]
    median, tail = (_duration(_quantile(milliseconds, share), " ") for share in (0.5, 0.95))
    return Chart("Latency", f"median {median}, 95% within {tail}", _shape(bars), bars)


def _shape(bars: list[Bar]) -> str:
    """On a phone, more columns would leave no room for their labels."""
    return "columns" if len(bars) <= _MOST_COLUMNS else "rows"


def _quantile(counts: Counter[int], share: float) -> int:
    values, wanted = sorted(counts), share * counts.total()
    totals = accumulate(counts[value] for value in values)
    return next(value for value, total in zip(values, totals, strict=True) if total >= wanted)


def _duration(milliseconds: int, gap: str) -> str:
    if milliseconds < 1000:
        return f"{milliseconds}{gap}ms"
    return f"{round(milliseconds / 1000, 1):g}{gap}s"


def _depth(depths: Counter[int]) -> Chart:
    """Very deep sites get one last bar for all the rest."""
    bins: Counter[int] = Counter()
    last = _DEPTH_BARS - 1
    for depth, count in depths.items():
        bins[min(depth, last)] += count
    deepest = max(depths, default=-1)
    bars = [
        Bar(f"{depth}+" if depth == last < deepest else str(depth), bins[depth])
        for depth in range(min(deepest, last) + 1)
    ]
    caption = f"clicks from the start, at most {deepest:,}" if bars else ""
    return Chart("Depth", caption, _shape(bars), bars)


def _over_time(seconds: Counter[int]) -> Chart:
    if not seconds:
        return Chart("Pages over time", "", "timeline", [])
    first, last = min(seconds), max(seconds)
    least, day = (last - first) // _TIME_BARS + 1, _SECOND_STEPS[-1]
    step = next((step for step in _SECOND_STEPS if step >= least), -(-least // day) * day)
    bins: Counter[int] = Counter()
    for second, count in seconds.items():
        bins[(second - first) // step] += count
    layout = "%H:%M:%S" if last - first < day else "%Y-%m-%d %H:%M"
    bars = [
        Bar(datetime.fromtimestamp(first + index * step, UTC).strftime(layout), bins[index])
        for index in range(max(bins) + 1)
    ]
    caption = f"at most {max(bins.values()):,} in {span_text(step)}; times in UTC"
    return Chart("Pages over time", caption, "timeline", bars)


def span_text(seconds: int) -> str:
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds} s"
