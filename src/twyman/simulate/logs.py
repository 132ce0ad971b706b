"""A scenario's logs: the shop is drawn stage by stage, and the fault acts between the stages."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa

from twyman.simulate import shop, tables
from twyman.simulate.events import deliver, draw_events
from twyman.simulate.plan import EXPERIMENT, NEIGHBOUR, NEIGHBOUR_VARIANTS, spec_text
from twyman.simulate.scenario import Scenario
from twyman.simulate.shop import Integers
from twyman.simulate.truth import true_lifts
from twyman.spec.document import parse
from twyman_sdk.hashing import boundaries, bucket


@dataclass(frozen=True)
class Logs:
    exposures: pa.Table
    events: pa.Table
    accounts: pa.Table
    books: pa.Table
    spec_text: str
    truth: dict[str, float]  # each metric's true relative lift

    @cached_property
    def spec(self) -> dict[str, Any]:
        """For analysing the two logs as frames, and so without the keys that name the other files."""
        spec = cast(dict[str, Any], parse(self.spec_text.encode(), "twyman.yaml"))
        del spec["identities"]
        spec["metrics"]["revenue"].pop("record", None)
        return spec


def generate(scenario: Scenario) -> Logs:
    """The same scenario gives the same logs."""
    rng, fault = np.random.default_rng(scenario.seed), scenario.planted()
    concurrent = scenario.concurrent or fault.needs_neighbour
    # Each seed has its own users, so the hash splits each differently.
    first_id = int(rng.integers(10**8, 9 * 10**8))
    crawlers = int(scenario.units * shop.CRAWLERS_A_USER)
    ids = [f"u{number}" for number in range(first_id, first_id + scenario.units + crawlers)]
    arm = _assign(EXPERIMENT, ids, scenario.weights)
    neighbour_arm = _assign(NEIGHBOUR, ids, NEIGHBOUR_VARIANTS.values()) if concurrent else np.zeros_like(arm)

    users = shop.draw_users(rng, scenario.units, arm, neighbour_arm)
    fault.assign(users)
    visits = shop.draw_visits(rng, users, scenario.days, scenario.lift)
    truth = true_lifts(visits, scenario.lift)
    fault.serve(users, visits)
    happened = fault.happen(visits, draw_events(rng, users, visits))
    books = tables.books(rng, happened, scenario.days)
    logged, sequence = deliver(rng, visits, fault.log(visits, happened))

    user_ids = pa.array(ids)
    return Logs(
        exposures=tables.exposures(users, visits, user_ids, list(scenario.variants), concurrent=concurrent),
        events=fault.export(tables.events(visits, logged, sequence, user_ids)),
        accounts=tables.accounts(users, user_ids),
        books=books,
        spec_text=spec_text(scenario.variants, scenario.days, fault.spec, sequential=scenario.sequential),
        truth=truth,
    )


def _assign(experiment: str, ids: list[str], weights: Iterable[float]) -> Integers:
    buckets = np.array([bucket(experiment, unit) for unit in ids])
    return np.searchsorted(boundaries(weights), buckets, side="right")
