"""When a bandit's next batch begins, and the weights that it gets."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from twyman.designs.thompson import floored
from twyman.lifecycle.course import Batch
from twyman.lifecycle.headline import Headline
from twyman.lifecycle.run import Run
from twyman.spec.designs.bandit import Bandit
from twyman.spec.experiment import Experiment
from twyman.spec.values import parse_duration
from twyman.wording import listed, percent


@dataclass(frozen=True)
class Place:
    number: int  # of the batch that is served, from 1
    planned: int
    floor: float
    next_at: datetime | None  # None in the last batch
    due: int  # the batch that the clock is in. After an outage it is more than one ahead


def place(plan: Experiment, run: Run, now: datetime) -> Place | None:
    """None unless it is a bandit. The batches lie end to end from the start, however late one began."""
    if not isinstance(design := plan.design, Bandit):
        return None
    length = parse_duration(run.plan["duration"])
    number, planned = run.course.batches[-1].number if run.course.batches else 1, design.batches_in(length)
    is_over = number >= planned or now >= run.started_at + length
    return Place(
        number,
        planned,
        design.least_share(len(plan.variants)),
        None if is_over else run.started_at + number * design.batch,
        number if is_over else (now - run.started_at) // design.batch + 1,
    )


def awaited_since(plan: Experiment, run: Run, now: datetime) -> datetime | None:
    """If a batch is due and nothing holds it: the moment that its scorecard must cover."""
    at = place(plan, run, now)
    if not (at and at.next_at and at.due > at.number and run.is_running) or run.served.paused or run.course.holds:
        return None
    resumed = [each.end for each in run.course.pauses if each.end]
    return max([at.next_at, *resumed, *(each.time for each in run.course.aborts)])


def following(plan: Experiment, run: Run, headline: Headline | None, now: datetime) -> tuple[Batch, str] | None:
    """The batch that begins now, with the reason. Results that a check blocks move nothing."""
    at, since = place(plan, run, now), awaited_since(plan, run, now)
    if not (at and since and headline and headline.computed_at >= since) or headline.health == "block":
        return None
    weights, opening = run.weights_at(now), f"Batch {at.due} of {at.planned}"
    if headline.chances.keys() != weights.keys():
        return Batch(at.due, now, weights), f"{opening} keeps the weights, since {plan.oec[0]} has too few rewards yet."
    shares = floored(np.array([headline.chances[name] for name in weights]), at.floor)
    weights = dict(zip(weights, shares.round(4).tolist(), strict=True))
    chances = f"The chances of being best on {plan.oec[0]} are {described(headline.chances)}."
    return Batch(at.due, now, weights), f"{opening} serves {described(weights)}. {chances}"


def described(shares: dict[str, float]) -> str:
    return listed((f"{name} {percent(share)}" for name, share in shares.items()), most=len(shares))
