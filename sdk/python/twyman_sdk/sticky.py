"""Stores that keep a unit's first variant."""

from collections.abc import MutableMapping
from typing import Protocol


class StickyStore(Protocol):
    """`run` names one run of one experiment. Both methods are called within `assign`, so they should be quick."""

    def get(self, unit: str, run: str) -> str | None: ...

    def set(self, unit: str, run: str, variant: str) -> None: ...


class CacheStore:
    """Over a mapping that all units share. `Client.link` carries its variants across sign-in."""

    def __init__(self, cache: MutableMapping[str, str]) -> None:
        self._cache = cache

    def get(self, unit: str, run: str) -> str | None:
        return self._cache.get(self._name(unit, run))

    def set(self, unit: str, run: str, variant: str) -> None:
        self._cache[self._name(unit, run)] = variant

    def _name(self, unit: str, run: str) -> str:
        return f"twyman:{run}:{unit}"


class SessionStore(CacheStore):
    """Over one visitor's session or cookie, which outlasts a change of id."""

    def _name(self, unit: str, run: str) -> str:
        return f"twyman:{run}"
