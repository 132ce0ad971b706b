"""Designs that randomise groups of units: clusters, regions and blocks of time."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from twyman.errors import suggest
from twyman.spec.designs.base import BaseDesign
from twyman.spec.designs.group_rules import attribute_problems, serving_problems
from twyman.spec.problem import KeyPath, Problem
from twyman.spec.values import Duration, Name, Names
from twyman.wording import counted, duration
from twyman_sdk.events import LONGEST_ATTRIBUTE

if TYPE_CHECKING:
    from twyman.spec.experiment import Experiment

_BY = "The attribute that names a unit's group, which is also a column of the exposures."
_SECOND = timedelta(seconds=1)


def fewest_tosses(alpha: float, sides: int) -> int:
    """The least p-value of n coins is `sides` in 2ⁿ."""
    return math.ceil(math.log2(sides / alpha))


class Grouped(BaseDesign):
    """Units in one group share their variant, so they are not independent."""

    by: Name | None

    @property
    def gated_by(self) -> str | None:
        """The attribute by which traffic and layers let groups in whole. None where they let units in."""
        return self.by

    def lists(self, experiment: "Experiment") -> Mapping[str, Names]:
        """Each variant with the groups that were drawn for it beforehand. Empty where the salt draws them."""
        return {}

    def problems(self, experiment: "Experiment") -> Iterator[Problem]:
        yield from attribute_problems(self.by, experiment)
        yield from serving_problems(self, experiment)
        yield from self._own_problems(experiment)

    def _own_problems(self, experiment: "Experiment") -> Iterator[Problem]:
        return iter(())


class Clusters(Grouped):
    kind: Literal["clusters"]
    by: Name = Field(description=_BY)
    assigned: dict[Name, Names] = Field(
        {}, description="Each variant with its clusters, drawn beforehand. Without it, a hash assigns them."
    )

    @property
    def in_words(self) -> str:
        drawn = sum(map(len, self.assigned.values()))
        return f"Whole clusters by {self.by}" + (f", {drawn:,} drawn beforehand" if drawn else "")

    def lists(self, experiment: "Experiment") -> Mapping[str, Names]:
        return self.assigned

    def _own_problems(self, experiment: "Experiment") -> Iterator[Problem]:
        if self.assigned:
            yield from _arms(self.assigned, experiment)
            yield from _listed_once((("assigned", name), each) for name, each in self.assigned.items())
            yield from _unshuffled(experiment)


class Network(Grouped):
    kind: Literal["network"]
    by: Name = Field(description=_BY)
    assigned: dict[Name, Names] = Field(description="Each variant with the clusters that get it whole.")
    mixed: Names = Field(description="The clusters whose units are randomised one by one.")

    @property
    def in_words(self) -> str:
        return f"A network test by {self.by}, with {len(self.mixed):,} clusters split by unit and the rest whole"

    def lists(self, experiment: "Experiment") -> Mapping[str, Names]:
        return self.assigned

    def _own_problems(self, experiment: "Experiment") -> Iterator[Problem]:
        yield from _arms(self.assigned, experiment)
        whole = [(("assigned", name), each) for name, each in self.assigned.items()]
        yield from _listed_once([*whole, (("mixed",), self.mixed)])
        yield from _unshuffled(experiment)
        if len(self.mixed) < 2:
            message = "the two ways to randomise cannot be compared with under 2 mixed clusters. List about half here."
            yield Problem(("design", "mixed"), message)


class Pairs(Grouped):
    kind: Literal["pairs"]
    by: Name = Field(description=_BY)
    pairs: tuple[tuple[Name, Name], ...] = Field(
        description="Matched regions, as the coin fell: the control's, then the treatment's."
    )

    @property
    def in_words(self) -> str:
        return f"{counted(len(self.pairs), 'matched pair')} by {self.by}"

    def lists(self, experiment: "Experiment") -> Mapping[str, Names]:
        return {arm: tuple(pair[side] for pair in self.pairs) for side, arm in enumerate(experiment.arms[:2])}

    def _own_problems(self, experiment: "Experiment") -> Iterator[Problem]:
        if len(experiment.variants) != 2 or len(set(experiment.variants.values())) != 1:
            message = "a fair coin splits each pair. Give two variants of equal weight, or use `kind: clusters`."
            yield Problem(("variants",), message)
        yield from _listed_once((("pairs", place), pair) for place, pair in enumerate(self.pairs))
        if experiment.open_ended:
            message = "the same regions are measured every day, so only a planned end can be judged. Give a `duration`."
            yield Problem(("open_ended",), message)
        if experiment.covariates:
            yield Problem(("covariates",), "pairs are adjusted for each metric's own past alone. Remove this key.")
        if len(self.pairs) < (fewest := fewest_tosses(experiment.alpha, experiment.sides)):
            yield Problem(
                ("design", "pairs"),
                f"with {counted(len(self.pairs), 'pair')}, no p-value can reach {experiment.alpha:g}, whatever the "
                f"effect. Use at least {fewest} pairs, by splitting regions if need be, or a switchback.",
            )


class Switchback(Grouped):
    kind: Literal["switchback"]
    block: Duration = Field(gt=timedelta(0), description="How long everyone keeps one variant.")
    washout: Duration = Field(timedelta(0), description="How much of the start of each block is not analysed.")
    offset: Duration = Field(timedelta(0), description="How long after midnight UTC on 1970-01-01 a block starts.")
    by: Name | None = Field(None, description="An attribute, such as the city, whose values switch independently.")

    @property
    def in_words(self) -> str:
        by = f" for each {self.by}" if self.by else ""
        washout = f"a washout of {duration(self.washout)}" if self.washout else "no washout"
        return f"A switchback{by}, in blocks of {duration(self.block)} with {washout}"

    @property
    def gated_by(self) -> None:
        return None

    def _own_problems(self, experiment: "Experiment") -> Iterator[Problem]:
        for key in ("block", "offset"):
            if getattr(self, key) % _SECOND:
                yield Problem(("design", key), "every SDK must agree on when a block starts. Use whole seconds.")
        if experiment.covariates:
            yield Problem(("covariates",), "an earlier block's variant may have changed them. Remove this key.")
        if self.washout >= self.block:
            message = "this takes the whole block, so nothing is left to analyse. Shorten it, or lengthen `block`."
            yield Problem(("design", "washout"), message)
        # Each value of `by` has its own coins, and the spec does not know how many values there are.
        fewest = 2 if self.by else fewest_tosses(experiment.alpha, experiment.sides)
        if experiment.duration and (blocks := experiment.duration // self.block) < fewest:
            why = "nothing switches" if self.by else f"no p-value can reach {experiment.alpha:g}, whatever the effect"
            yield Problem(
                ("design", "block"),
                f"the `duration` holds {counted(blocks, 'block')}, so {why}. "
                f"Shorten the block, or run for at least {duration(fewest * self.block)}.",
            )


def draw_of(experiment: "Experiment") -> set[tuple[str, str]]:
    """Each group that was drawn beforehand, with its variant. A new salt changes none of them."""
    lists = experiment.design.lists(experiment) if isinstance(experiment.design, Grouped) else {}
    return {(name, variant) for variant, names in lists.items() for name in names}


def same_draw(first: "Experiment", second: "Experiment") -> bool:
    return bool(draw := draw_of(first)) and draw == draw_of(second)


def _unshuffled(experiment: "Experiment") -> Iterator[Problem]:
    if experiment.permute:
        message = (
            "the lists were drawn within strata, which a shuffle of the clusters would not replay. Remove this key."
        )
        yield Problem(("permute",), message)


def _arms(assigned: Mapping[str, Names], experiment: "Experiment") -> Iterator[Problem]:
    unknown = [name for name in assigned if name not in experiment.variants]
    for name in unknown:
        message = f"there is no variant '{name}'. {suggest(name, experiment.variants)}"
        yield Problem(("design", "assigned", name), message)
    for name, weight in {} if unknown else experiment.variants.items():
        if weight and (count := len(assigned.get(name, ()))) < 2:
            yield Problem(
                ("design", "assigned"),
                f"'{name}' has {counted(count, 'cluster')}, so its effect cannot be told from the differences between "
                "clusters. Give each variant at least 2, and better 10, or use a switchback.",
            )


def _listed_once(lists: Iterable[tuple[KeyPath, Iterable[str]]]) -> Iterator[Problem]:
    seen: set[str] = set()
    for path, names in lists:
        for name in names:
            if name in seen:
                yield Problem(("design", *path), f"'{name}' is listed twice, and can be drawn only once. Remove one.")
            elif len(name) > LONGEST_ATTRIBUTE:
                message = f"'{name[:20]}...' has over {LONGEST_ATTRIBUTE} characters. Use a shorter name."
                yield Problem(("design", *path), message)
            seen.add(name)
