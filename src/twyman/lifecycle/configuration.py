"""The JSON that SDKs hold. docs/assignment.md defines it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from twyman.designs.switchbacks import as_salt, salt_of
from twyman.lifecycle.served import Served
from twyman.spec.designs.groups import Grouped, Network, Pairs, Switchback
from twyman.spec.experiment import Experiment
from twyman.spec.project import Project
from twyman.spec.serving import Audience, Flag
from twyman.spec.targeting import parse_tests
from twyman_sdk.hashing import BUCKETS, GROUPS_HASH_VERSION, HASH_VERSION, boundaries, buckets_in
from twyman_sdk.public import redacted
from twyman_sdk.rules import FORMAT

Entry = dict[str, Any]

_DRAFT = Served("draft")


def configuration(project: Project, served: Mapping[str, Served], *, public: bool, environment: str) -> dict[str, Any]:
    """An experiment that `served` lacks is a draft. `public` gives the form for browsers."""
    served = {key: replace(each, state="stopped") if each.paused else each for key, each in served.items()}
    holdouts = _holdouts(project, served)
    config = {
        "format": FORMAT,
        "environment": environment,
        "private_attributes": list(project.private_attributes),
        "experiments": {
            key: _common(experiment, holdouts[key]) | _experiment(key, experiment, served.get(key, _DRAFT))
            for key, experiment in project.experiments.items()
        },
        "flags": {key: _common(flag, holdouts[key]) | _flag(key, flag) for key, flag in project.flags.items()},
    }
    return redacted(config) if public else config


def _holdouts(project: Project, served: Mapping[str, Served]) -> dict[str, list[str]]:
    """The running holdouts over each experiment and flag."""
    states = {key: served.get(key, _DRAFT).state for key in project.experiments}
    entries: dict[str, Audience] = {**project.experiments, **project.flags}
    over = {key: [each.holdout] if each.holdout else [] for key, each in entries.items()}
    for key, experiment in project.experiments.items():
        if experiment.holdout_of and states.get(experiment.holdout_of) == "shipped":
            over[experiment.holdout_of].append(key)
    return {key: [each for each in dict.fromkeys(keys) if states.get(each) == "running"] for key, keys in over.items()}


def _common(audience: Audience, holdouts: list[str]) -> Entry:
    return {"hash": HASH_VERSION, "unit": audience.unit_attribute} | _given(holdouts=holdouts)


def _experiment(key: str, experiment: Experiment, served: Served) -> Entry:
    entry: Entry = {
        "state": served.state,
        "version": served.version,
        "control": experiment.control,
        "variants": [{"name": name} | _given(params=_params(experiment, name)) for name in experiment.variants],
    } | _given(overrides=dict(experiment.overrides))
    if served.state == "shipped":
        return entry | {"winner": served.winner, "targeting": _conditions(experiment.targeting)}
    if served.state != "running":
        return entry
    if isinstance(experiment.design, Grouped):
        return entry | _in_groups(key, experiment, experiment.design, served, entry["variants"])
    return entry | _running(key, experiment, served, entry["variants"])


def _in_groups(key: str, experiment: Experiment, design: Grouped, served: Served, variants: list[Entry]) -> Entry:
    """The split never changes, so no store is needed: a variant that has lost its weight is served as aborted."""
    weights = served.weights or experiment.variants
    dropped = [name for name in experiment.variants if not weights.get(name)]
    fixed = replace(served, weights=None, aborted=(*served.aborted, *dropped))
    entry = _running(key, experiment.model_copy(update={"phases": ()}), fixed, variants)
    groups = _given(
        by=design.by,
        assigned={name: list(each) for name, each in design.lists(experiment).items()},
        mixed=isinstance(design, Network) and list(design.mixed),
        paired=isinstance(design, Pairs),
    )
    if isinstance(design, Switchback):
        groups |= _given(
            **{key: math.ceil(getattr(design, key).total_seconds()) for key in ("block", "offset", "washout")}
        )
    segments = [*filter(None, [design.by]), *entry.get("segments", ())]
    return entry | {"hash": GROUPS_HASH_VERSION, "groups": groups} | _given(segments=segments)


def _running(key: str, experiment: Experiment, served: Served, variants: list[Entry]) -> Entry:
    salt = served.salt or salt_of(key, experiment)
    weights = served.weights or experiment.variants
    ends = boundaries(weights.get(name, 0) for name in experiment.variants)
    # In a layer, the experiment's ranges are its traffic.
    enrolled = _buckets(served.share * (1 if experiment.layer else experiment.traffic))
    entry: Entry = {
        "salt": salt,
        "variants": [
            variant | {"end": end} | _given(aborted=variant["name"] in served.aborted)
            for variant, end in zip(variants, ends, strict=True)
        ],
        "targeting": _conditions(experiment.targeting) + _conditions(served.audience),
    }
    if experiment.layer:
        ranges = sorted(map(list, served.layer_ranges))
        entry["layer"] = {"salt": f"/layer/{as_salt(experiment.layer)}", "ranges": ranges}
    if enrolled < BUCKETS:
        entry["traffic"] = {"salt": f"{salt}/traffic", "ranges": [[0, enrolled]]}
    if served.requests < 1:
        entry["requests"] = _buckets(served.requests)
    return entry | _given(
        warm_up=served.requests < 1 or bool(served.audience),
        sticky=experiment.sticky or bool(experiment.phases) or ends != boundaries(experiment.variants.values()),
        segments=[*experiment.segments, *experiment.covariates],
    )


def _params(experiment: Experiment, variant: str) -> dict[str, Any]:
    params = experiment.params.get(experiment.control, {}) | experiment.params.get(variant, {})
    return {
        name: _like(value, [each.get(name) for each in experiment.params.values()]) for name, value in params.items()
    }


def _flag(key: str, flag: Flag) -> Entry:
    rules = flag.all_rules
    values = [flag.default, flag.value, *(rule.value for rule in rules)]
    entry = {"state": "enabled" if flag.enabled else "disabled", "default": _like(flag.default, values)}
    if flag.enabled:
        entry["salt"] = f"/flag/{flag.salt or as_salt(key)}"
        entry["rules"] = [
            {
                "targeting": _conditions(rule.targeting),
                "share": _buckets(rule.share),
                "variant": "off" if rule.value == flag.default else "on" if rule.value == flag.value else f"rule-{n}",
                "value": _like(rule.value, values),
            }
            for n, rule in enumerate(rules, 1)
        ]
    return entry


def _conditions(targeting: Mapping[str, object]) -> list[Entry]:
    return [
        {"attribute": attribute, "operator": operator, "value": operand}
        for attribute, tests in targeting.items()
        for operator, operand in parse_tests(tests).items()
    ]


def _like(value: object, others: list[object]) -> object:
    """1 beside 1.5 is 1.0, so that a typed client finds one type."""
    return float(value) if type(value) is int and any(isinstance(other, float) for other in others) else value


def _buckets(share: float) -> int:
    return max(buckets_in(share), 1) if share else 0


def _given(**fields: object) -> Entry:
    return {name: value for name, value in fields.items() if value}
