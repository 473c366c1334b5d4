"""DOMAIN_HOST_LIMIT: ending a site that makes up subdomains without end."""

from collections import OrderedDict
from collections.abc import Container, Iterable

from crawlerproj.core.domains import registered_domain
from crawlerproj.frontier.named_values import NamedValues

TOO_MANY_HOSTS = "its domain is at DOMAIN_HOST_LIMIT"

_HOSTS_IN_MEMORY = 200_000


class DomainHosts:
    """The hostnames that the job has taken up under each registered domain, stored with it.

    Workers that find new hostnames at the same moment can together pass the limit a little.
    """

    def __init__(self, values: NamedValues, limit: int, exempt: Container[str]) -> None:
        self._values = values
        self._limit = limit
        self._exempt = exempt
        self._taken: OrderedDict[str, set[str]] = OrderedDict()
        self._size = 0

    async def refused_among(self, hosts: Iterable[str]) -> set[str]:
        """Take up as many of these hosts as fit, and return the others."""
        unknown: dict[str, list[str]] = {}
        for host in hosts:
            domain = registered_domain(host)
            if host not in self._exempt and host not in self._taken.get(domain, ()):
                unknown.setdefault(domain, []).append(host)
        if not unknown:
            return set()
        # Read anew each time, as another worker may have taken some.
        stored = await self._values.get([f"hosts:{domain}" for domain in unknown])
        refused = set()
        for domain, wanted in unknown.items():
            known = self._taken.pop(domain, set())
            before = set(stored.get(f"hosts:{domain}", "").split())
            self._taken[domain] = taken = known | before
            for host in wanted:
                if len(taken) < self._limit:
                    taken.add(host)
                elif host not in taken:
                    refused.add(host)
            if taken != before:
                self._values.set(f"hosts:{domain}", " ".join(taken))
            self._size += len(taken) - len(known)
        while self._size > _HOSTS_IN_MEMORY:
            self._size -= len(self._taken.popitem(last=False)[1])
        return refused
