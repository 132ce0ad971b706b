"""A configuration, ready to answer. It does no input or output, so a client and a server can share it."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from random import SystemRandom
from time import time
from typing import Any

from twyman_sdk.assignment import REASONS, Assignment, Attributes
from twyman_sdk.entry import Entry, Unreadable, typed
from twyman_sdk.events import Expose
from twyman_sdk.experiment import Experiment
from twyman_sdk.flag import Flag
from twyman_sdk.groups import GroupExperiment
from twyman_sdk.hashing import GROUPS_HASH_VERSION
from twyman_sdk.public import Script, as_script
from twyman_sdk.sticky import StickyStore

FORMAT = 1

_system_draw = SystemRandom().random  # leaves the application's seeded generator alone


class Rules:
    def __init__(
        self, config: Mapping[str, Any], draw: Callable[[], float] = _system_draw, clock: Callable[[], float] = time
    ) -> None:
        """Raises ValueError if this is no configuration at all. One bad entry spoils only itself."""
        if not isinstance(config, Mapping) or config.get("format") != FORMAT:
            raise ValueError(f"this is not a configuration of format {FORMAT}, as `twyman config` prints")
        self.config = config = deepcopy(dict(config))
        private = frozenset(map(str, typed(config.get("private_attributes", []), list)))

        def experiment(key: str, entry: Mapping[str, Any]) -> Experiment:
            if entry["hash"] == GROUPS_HASH_VERSION:
                return GroupExperiment(key, entry, private, draw, clock)
            return Experiment(key, entry, private, draw)

        self.entries: dict[str, Entry] = {}
        for key, entry in typed(config.get("flags", {}), dict).items():
            self._add(key, entry, Flag)
        for key, entry in typed(config.get("experiments", {}), dict).items():
            self._add(key, entry, experiment)
        self.running = {
            key: each for key, each in self.entries.items() if isinstance(each, Experiment) and each.state == "running"
        }
        self._connect()

    def _add(self, key: str, entry: Any, read: Callable[[str, Any], Entry]) -> None:
        try:
            self.entries[key] = read(key, entry)
        except KeyError as error:
            self.entries[key] = Unreadable(key, entry, f"{error} is missing")
        except (ValueError, TypeError, AttributeError, IndexError) as error:
            self.entries[key] = Unreadable(key, entry, str(error))

    def _connect(self) -> None:
        for entry in self.entries.values():
            entry.holdouts = tuple(map(self._holdout, entry.holdout_keys))
        layers: dict[str, list[Experiment]] = {}
        for each in self.running.values():
            if each.layer:
                layers.setdefault(each.layer.salt, []).append(each)
        for members in layers.values():
            for each in members:
                each.neighbours = tuple(other for other in members if other is not each)

    def _holdout(self, key: str) -> Entry:
        entry = self.entries.get(key)
        if isinstance(entry, Experiment) and not entry.holdout_keys:
            return entry
        return Unreadable(key, None, "this cannot be a holdout")

    @property
    def keys(self) -> list[str]:
        """Of the experiments and the flags."""
        return sorted(self.entries)

    @property
    def problems(self) -> dict[str, str]:
        """Why each unreadable entry is so."""
        return {key: entry.problem for key, entry in self.entries.items() if isinstance(entry, Unreadable)}

    @cached_property
    def script(self) -> Script:
        """The form for browsers, as HTML. Nobody can tell what an unreadable entry would reveal, so it stays out."""
        unreadable = self.problems
        readable = {
            section: {key: entry for key, entry in self.config.get(section, {}).items() if key not in unreadable}
            for section in ("experiments", "flags")
        }
        return as_script(self.config | readable)

    def evaluate(
        self,
        key: str,
        unit: object,
        attributes: Attributes | None = None,
        sticky: StickyStore | None = None,
        expose: Expose | None = None,
    ) -> Assignment:
        """`expose` is told of each enrolment, a holdout's too."""
        if (entry := self.entries.get(key)) is None:
            return Assignment(key, None, "unknown_key")
        return entry.evaluate(unit, attributes or {}, sticky, expose)

    def explain(self, key: str, unit: object, attributes: Attributes | None = None) -> str:
        """Why the unit gets what it gets, as a sentence."""
        reason = self.evaluate(key, unit, attributes).reason
        entry = self.entries.get(key)
        words = entry.words(reason) if entry else REASONS[reason].words
        detail = entry.detail(reason, unit, attributes or {}) if entry else ""
        return f"{words[0].upper()}{words[1:]}{f' ({detail})' if detail else ''}."
