"""The lines that end every run."""

from collections import Counter

from crawlerproj.core.failures import FailureKind, kind_of
from crawlerproj.core.output import printable

_WIDTH = 14
_OTHER_LABELS: dict[FailureKind | None, str] = {
    FailureKind.CONNECTION: "Unreachable",
    FailureKind.PARSE: "Unparsable",
    FailureKind.INVALID_URL: "Invalid",
    FailureKind.DISALLOWED: "Disallowed",
    FailureKind.TOO_LARGE: "Too large",
    FailureKind.REDIRECT_LOOP: "Looping",
    FailureKind.BAD_REDIRECT: "Bad redirect",
    FailureKind.PRIVATE_ADDRESS: "Private",
    FailureKind.CHALLENGE: "Challenged",
    FailureKind.SITE_DOWN: "Site down",
    None: "Other errors",
}


def summary_line(label: str, value: object) -> str:
    return printable(f"{label + ':':<{_WIDTH - 1}} {value}")


class Summary:
    """Counts rows and skips as they come, in constant memory."""

    def __init__(self) -> None:
        self.succeeded = 0
        self.failures: Counter[FailureKind | None] = Counter()
        self.skips: Counter[str] = Counter()
        self._timed = 0
        self._total_ms = 0
        self._fastest: tuple[int, str] | None = None
        self._slowest: tuple[int, str] | None = None

    @property
    def rows(self) -> int:
        return self.succeeded + self.failures.total()

    def add(self, url: str, status: int | None, error: str | None, duration_ms: int) -> None:
        """Count one row. Only rows that got a response count toward the durations."""
        if error is None:
            self.succeeded += 1
        else:
            self.failures[kind_of(error)] += 1
        if status is None:
            return
        self._timed += 1
        self._total_ms += duration_ms
        if self._fastest is None or duration_ms < self._fastest[0]:
            self._fastest = (duration_ms, url)
        if self._slowest is None or duration_ms > self._slowest[0]:
            self._slowest = (duration_ms, url)

    def render(self, seconds: float, *, complete: bool = True) -> str:
        lines = [
            f"Scrape complete in {seconds:.1f}s"
            if complete
            else f"Scrape stopped after {seconds:.1f}s",
            summary_line("Total URLs", self.rows + self.skips.total()),
            summary_line("Succeeded", self.succeeded),
            summary_line("Failed", f"{self.failures[FailureKind.HTTP]} (HTTP errors)"),
            summary_line("Timed out", self.failures[FailureKind.TIMEOUT]),
        ]
        for kind, label in _OTHER_LABELS.items():
            if self.failures[kind]:
                lines.append(summary_line(label, self.failures[kind]))
        for reason, count in self.skips.most_common():
            lines.append(summary_line("Skipped", f"{count} ({reason})"))
        if self._fastest and self._slowest:
            lines += [
                summary_line("Avg duration", f"{round(self._total_ms / self._timed)}ms"),
                summary_line("Fastest", "{}ms ({})".format(*self._fastest)),
                summary_line("Slowest", "{}ms ({})".format(*self._slowest)),
            ]
        return "\n".join(lines)
