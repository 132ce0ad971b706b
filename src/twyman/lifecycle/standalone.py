"""What is served when there is no server to keep state: the spec alone decides."""

from collections.abc import Collection, Mapping
from datetime import datetime

from twyman.lifecycle.layers import resize
from twyman.lifecycle.served import Ranges, Served
from twyman.spec.experiment import Experiment
from twyman.spec.load import Spec
from twyman.spec.values import in_zone


def at_full_traffic(
    spec: Spec, now: datetime, *, winners: Mapping[str, str], stopped: Collection[str], held: Mapping[str, Ranges]
) -> dict[str, Served]:
    """`held` gives the layer ranges of an earlier configuration, which their experiments keep."""
    experiments = spec.project.experiments
    running = {key: each for key, each in experiments.items() if key not in winners and key not in stopped}
    ranges = _layer_ranges(spec, running, held)
    served = {
        key: Served("running", weights=_weights(each, now, spec.project.timezone), layer_ranges=ranges.get(key, ()))
        for key, each in running.items()
    }
    served |= {key: Served("shipped", winner=winner) for key, winner in winners.items()}
    return served | {key: Served("stopped") for key in stopped}


def _weights(experiment: Experiment, now: datetime, timezone: str) -> Mapping[str, float] | None:
    begun = [phase.weights for phase in experiment.phases if in_zone(phase.start, timezone) <= now]
    return begun[-1] if begun else None


def _layer_ranges(spec: Spec, running: Mapping[str, Experiment], held: Mapping[str, Ranges]) -> dict[str, Ranges]:
    """In the order of the file, so that an experiment added at the end moves no other."""
    ranges = {key: held.get(key, ()) for key, each in running.items() if each.layer}
    for key in ranges:
        layer = running[key].layer
        others = {other: ranges[other] for other in ranges if other != key and running[other].layer == layer}
        found = resize(ranges[key], others.values(), running[key].traffic)
        if found is None:
            raise spec.error(
                ("experiments", key, "layer"),
                f"the layer '{layer}' has no room for {running[key].traffic * 100:g}% more. Give its experiments "
                "each a `traffic`, together at most 100%, or leave one out with --stop.",
            )
        ranges[key] = found
    return ranges
