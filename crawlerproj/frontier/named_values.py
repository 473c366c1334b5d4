"""A job's named values, such as cookies and what trap detection has learnt."""

from collections.abc import Callable, Collection

from crawlerproj.frontier.protocol import Frontier


class NamedValues:
    """Reads see a value as soon as it is set. It is stored with the next batch, ahead of links."""

    def __init__(self, frontier: Frontier) -> None:
        self.on_set: Callable[[], None] = lambda: None
        self._frontier = frontier
        self._unstored: dict[str, str] = {}

    def set(self, name: str, value: str) -> None:
        self._unstored[name] = value
        self.on_set()

    async def get(self, names: Collection[str]) -> dict[str, str]:
        """Return those of the named values that are set."""
        before = self._unstored_among(names)
        stored = await self._frontier.get_values(names)
        return stored | before | self._unstored_among(names)

    async def store(self) -> None:
        if values := dict(self._unstored):
            await self._frontier.set_values(values)
            self._unstored = {k: v for k, v in self._unstored.items() if values.get(k) is not v}

    def _unstored_among(self, names: Collection[str]) -> dict[str, str]:
        return {name: self._unstored[name] for name in names if name in self._unstored}
