"""The shape of a sample web: which pages there are, where they live and which of them fail.

Pages are numbered from 0 and dealt to the hosts in turn, so page `n` is on host `n % hosts`, where
it has the place `n // hosts`. Place 0 is the host's home page. Everything follows from those
numbers by arithmetic, so a web of any size takes no memory.
"""

import math
from dataclasses import dataclass
from enum import Enum

from xxhash import xxh3_64_intdigest

from crawlerproj.core.errors import UsageError

_HOSTS_PER_SUBNET = 250
MAX_HOSTS = 256 * _HOSTS_PER_SUBNET


class Fault(Enum):
    NOT_FOUND = "404"
    SERVER_ERROR = "500"
    RESET = "reset"
    REDIRECT = "redirect"
    """A 301 to a second URL, which has the page."""
    SLOW = "slow"


_FAULTS = tuple(Fault)
_WITHOUT_LINKS = (Fault.NOT_FOUND, Fault.SERVER_ERROR, Fault.RESET)


@dataclass(frozen=True, slots=True)
class SampleWeb:
    hosts: int = 1
    pages: int = 200
    """In total, over all hosts."""
    page_bytes: int = 6000
    """Roughly. A page is never too small for its links and one paragraph."""
    links: int = 16
    """On each page. With several hosts, about one in five leads to another."""
    latency: float = 0.0
    """Seconds before each response."""
    fault_share: float = 0.0
    """The share of pages, home pages apart, that have a `Fault`."""
    seed: int = 0

    def __post_init__(self) -> None:
        for holds, rule in (
            (1 <= self.hosts <= MAX_HOSTS, f"from 1 to {MAX_HOSTS} hosts"),
            (self.pages >= self.hosts, "at least one page for each host"),
            (self.page_bytes >= 0, "a page size of 0 or more"),
            (self.links >= 1, "at least one link on each page"),
            (0 <= self.latency < math.inf, "a latency of 0 or more seconds"),
            (0 <= self.fault_share <= 1, "a share of faults from 0 to 1"),
        ):
            if not holds:
                raise UsageError(f"The sample web needs {rule}.")

    def pages_of(self, host: int) -> range:
        return range(host, self.pages, self.hosts)

    def fault(self, page: int) -> Fault | None:
        if not self.fault_share or page < self.hosts:
            return None
        draw = xxh3_64_intdigest(b"%d %d" % (self.seed, page))
        return _FAULTS[draw % len(_FAULTS)] if draw < self.fault_share * 2**64 else None

    def children(self, page: int) -> list[int]:
        """The pages that this one must link to, so that all can be reached from the home page.

        A host's pages form a tree. The children of a page that fails go to its parent.
        """
        place, host = divmod(page, self.hosts)
        pages = self.pages_of(host)
        fan_out = max(1, self.links // 3)
        children = list(pages[place * fan_out + 1 : (place + 1) * fan_out + 1])
        for child in children:  # The list grows as it is read.
            if self.fault(child) in _WITHOUT_LINKS:
                first = child // self.hosts * fan_out + 1
                children += pages[first : first + fan_out]
        return children


def address(host: int) -> str:
    """Host 0 is 127.0.0.1, the one loopback address that every machine has."""
    subnet, last = divmod(host, _HOSTS_PER_SUBNET)
    return f"127.0.{subnet}.{last + 1}"
