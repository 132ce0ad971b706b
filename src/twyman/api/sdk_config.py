"""The SDKs' configuration from a spec alone."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from twyman.errors import InputError, suggest
from twyman.lifecycle.configuration import configuration
from twyman.lifecycle.served import Ranges
from twyman.lifecycle.standalone import at_full_traffic
from twyman.spec.designs.bandit import Bandit
from twyman.spec.designs.groups import Grouped
from twyman.spec.load import Spec
from twyman.spec.values import in_zone
from twyman_sdk.public import redacted, secrets
from twyman_sdk.rules import Rules


def sdk_config(
    spec: Spec, *, public: bool, ship: Sequence[str] = (), stop: Sequence[str] = (), previous: Path | None = None
) -> tuple[dict[str, Any], list[str]]:
    """The configuration, and what its user should know about it."""
    now = datetime.now(UTC)
    spec = _with_final_weights(spec, now)
    served = at_full_traffic(
        spec,
        now,
        winners=dict(_winner(spec, choice) for choice in ship),
        stopped=[_known(spec, "--stop", key) for key in stop],
        held=_held(previous) if previous else {},
    )
    full = configuration(spec.project, served, public=False, environment="production")
    return redacted(full) if public else full, [*_notes(full, public), *_unmoved(spec, full)]


def _with_final_weights(spec: Spec, now: datetime) -> Spec:
    """Past its `end`, an experiment's weights change no more, so it needs no sticky store."""
    project = spec.project
    settled = {
        key: each.model_copy(
            update={"variants": dict.fromkeys(each.variants, 0) | each.phases[-1].weights, "phases": ()}
        )
        for key, each in project.experiments.items()
        if each.phases and each.end and in_zone(each.end, project.timezone) <= now
        if not isinstance(each.design, Grouped)
    }
    return replace(spec, project=project.model_copy(update={"experiments": project.experiments | settled}))


def _known(spec: Spec, option: str, key: str) -> str:
    if key not in spec.project.experiments:
        raise InputError(f"{option}: {spec.label} has no experiment '{key}'. {suggest(key, spec.project.experiments)}")
    return key


def _winner(spec: Spec, choice: str) -> tuple[str, str]:
    key, _, variant = choice.partition("=")
    variants = spec.project.experiments[_known(spec, "--ship", key)].variants
    if variant not in variants:
        raise InputError(f"--ship: '{choice}' names no variant. Write {key}=VARIANT. {suggest(variant, variants)}")
    return key, variant


def _held(path: Path) -> dict[str, Ranges]:
    try:
        rules = Rules(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f"--previous: {path} cannot be read ({error}). Give an earlier output of `twyman config`, "
            "and write the new one to another file."
        ) from None
    return {key: each.layer.ranges for key, each in rules.running.items() if each.layer}


def _unmoved(spec: Spec, config: dict[str, Any]) -> Iterator[str]:
    for key, each in spec.project.experiments.items():
        if isinstance(each.design, Bandit) and config["experiments"].get(key, {}).get("sticky"):
            yield f"{key} is a bandit, and only a server moves its weights. Here they are those of its latest phase."


def _notes(config: dict[str, Any], public: bool) -> Iterator[str]:
    for key, entry in config["experiments"].items():
        if entry.get("sticky"):
            yield f"The weights of {key} can change, so it enrols only where the caller gives a sticky store."
    if public:
        for key, cause in secrets(config).items():
            yield f"Browsers get the default of {key}, since {cause}. Evaluate it on a server."
