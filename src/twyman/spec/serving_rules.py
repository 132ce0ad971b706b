"""The rules that relate the serving keys to the rest of a spec."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from twyman.errors import suggest
from twyman.spec.designs.bandit import Bandit
from twyman.spec.designs.groups import Clusters, Grouped, same_draw
from twyman.spec.experiment import Experiment
from twyman.spec.metrics import Quantile
from twyman.spec.problem import KeyPath, Problem
from twyman.spec.project import Project
from twyman.spec.serving import Audience, Flag

_FLAG_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")  # OpenFeature's clients put it in a path unescaped
_KINDS = {bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list", dict: "a mapping"}


def problems(project: Project) -> Iterator[Problem]:
    for key, experiment in project.experiments.items():
        path = ("experiments", key)
        yield from _variant_names(experiment, path)
        yield from _params(experiment, path)
        yield from _ramp(experiment, path)
        yield from _holdout(project, key, experiment, path)
        yield from _groups(project, key, experiment, path)
        yield from _reward(project, experiment, path)
    for key, flag in project.flags.items():
        path = ("flags", key)
        yield from _flag(project, key, flag, path)
        yield from _holdout(project, key, flag, path)
    yield from _layers(project.experiments)
    yield from _salts(project.experiments)


def testers_of(experiments: Mapping[str, Experiment], key: str) -> list[str]:
    """Its own and, for a holdout, those of the experiments that it covers."""
    own = experiments[key]
    covered = [each for name, each in experiments.items() if each.holdout == key or name == own.holdout_of]
    return [unit for each in (own, *covered) if each.unit == own.unit for unit in each.overrides]


def _reward(project: Project, experiment: Experiment, path: KeyPath) -> Iterator[Problem]:
    for name in experiment.oec[:1] if isinstance(experiment.design, Bandit) else ():
        if isinstance(project.metrics.get(name), Quantile):
            cure = "Name a conversion, a count, a sum, a mean or a ratio first."
            yield Problem((*path, "oec"), f"a quantile cannot be a bandit's reward. {cure}")


def _variant_names(experiment: Experiment, path: KeyPath) -> Iterator[Problem]:
    named = [(("params", name), name) for name in experiment.params]
    named += [(("overrides", unit), name) for unit, name in experiment.overrides.items()]
    for place, name in named:
        if name not in experiment.variants:
            yield Problem((*path, *place), f"there is no variant '{name}'. {suggest(name, experiment.variants)}")


def _params(experiment: Experiment, path: KeyPath) -> Iterator[Problem]:
    usual = experiment.params.get(experiment.control, {})
    for variant, params in experiment.params.items():
        for name, value in params.items():
            place = (*path, "params", variant, name)
            if name in usual:
                yield from _same_kind(value, usual[name], "the control's", place)
            else:
                cure = f"Give it a value under '{experiment.control}' too, for the units that are not enrolled."
                yield Problem(place, f"the control has no such parameter. {cure}")


def _same_kind(value: object, model: object, whose: str, path: KeyPath) -> Iterator[Problem]:
    kind, wanted = _KINDS.get(type(value)), _KINDS.get(type(model))
    if kind is None:
        yield Problem(path, "this has no value. Give it one.")
    elif wanted and kind != wanted:
        yield Problem(path, f"this is {kind}, but {whose} is {wanted}. Give both the same type.")


def _ramp(experiment: Experiment, path: KeyPath) -> Iterator[Problem]:
    for index, (before, step) in enumerate(pairwise(experiment.ramp), 1):
        if before.is_warm_up:
            continue
        if step.is_warm_up:
            message = "a step with `requests` or `targeting` is a warm-up. Move it before the other steps."
            yield Problem((*path, "ramp", index), message)
        elif step.share < before.share:
            message = "this is less than the step before, which would put enrolled units out. Order the steps upwards."
            yield Problem((*path, "ramp", index, "share"), message)
    if experiment.ramp and experiment.ramp[-1].is_warm_up:
        message = "the last step is a warm-up, which is not analysed. Add a step such as {share: 100%}."
        yield Problem((*path, "ramp", len(experiment.ramp) - 1), message)


def _holdout(project: Project, key: str, member: Audience, path: KeyPath) -> Iterator[Problem]:
    if isinstance(member, Experiment) and member.holdout and member.holdout_of:
        yield Problem((*path, "holdout"), "this is a holdout itself, and holdouts do not nest. Remove this key.")
    if member.holdout is None:
        return
    place, holdout = (*path, "holdout"), project.experiments.get(member.holdout)
    if holdout is None:
        cure = suggest(member.holdout, [other for other in project.experiments if other != key])
        yield Problem(place, f"there is no experiment '{member.holdout}'. {cure}".strip())
    elif holdout.holdout:
        yield Problem(place, f"'{member.holdout}' has a `holdout` of its own, and holdouts do not nest. Remove one.")
    elif holdout.ramp:
        yield Problem(place, f"'{member.holdout}' has a `ramp`, whose steps would take units out of this. Remove it.")
    elif holdout.unit != member.unit:
        message = f"'{member.holdout}' randomises by {holdout.unit}, and this by {member.unit}. Give both one `unit`."
        yield Problem(place, message)


def _groups(project: Project, key: str, experiment: Experiment, path: KeyPath) -> Iterator[Problem]:
    if not isinstance(design := experiment.design, Grouped):
        return
    covers = any(each.holdout == key for each in (*project.experiments.values(), *project.flags.values()))
    if (covers or experiment.holdout_of) and not isinstance(design, Clusters):
        message = "a holdout keeps the same units back throughout. Remove the design, or use `kind: clusters`."
        yield Problem((*path, "design"), message)
    if (first := project.experiments.get(experiment.replicates or "")) and same_draw(first, experiment):
        message = f"this is the draw of '{experiment.replicates}', whose luck it would repeat. Draw the groups anew."
        yield Problem((*path, "design"), message)


def _flag(project: Project, key: str, flag: Flag, path: KeyPath) -> Iterator[Problem]:
    if key in project.experiments:
        yield Problem(path, "an experiment has this key too. Rename one of them.")
    if not _FLAG_KEY.fullmatch(key):
        yield Problem(path, "a flag's key holds only letters, digits, '_', '.' and '-'. Rename it.")
    yield from _same_kind(flag.default, flag.default, "", (*path, "default"))
    for index, rule in enumerate(flag.all_rules):
        is_own = index < len(flag.rules) and flag.rules[index].value is not None
        place = ("rules", index, "value") if is_own else ("value",)
        yield from _same_kind(rule.value, flag.default, "the flag's `default`", (*path, *place))


def _layers(experiments: Mapping[str, Experiment]) -> Iterator[Problem]:
    firsts: dict[str, str] = {}
    for key, experiment in experiments.items():
        first = firsts.setdefault(experiment.layer, key) if experiment.layer else key
        if experiments[first].unit != experiment.unit:
            yield Problem(
                ("experiments", key, "layer"),
                f"'{first}' in this layer randomises by {experiments[first].unit}, and this by {experiment.unit}, "
                "so they could not exclude each other. Give both one `unit`.",
            )
        elif (theirs := _gated_by(experiments[first])) != (own := _gated_by(experiment)):
            yield Problem(
                ("experiments", key, "layer"),
                f"'{first}' takes its part of this layer by {theirs}, and this by {own}, so they could not exclude "
                "each other. Use another layer, or keep them apart with `targeting`.",
            )


def _gated_by(experiment: Experiment) -> str:
    design = experiment.design
    return (design.gated_by if isinstance(design, Grouped) else None) or experiment.unit_attribute


def _salts(experiments: Mapping[str, Experiment]) -> Iterator[Problem]:
    owners = {key: key for key, experiment in experiments.items() if not experiment.salt}
    for key, experiment in experiments.items():
        if experiment.salt and (owner := owners.setdefault(experiment.salt, key)) != key:
            message = f"'{owner}' has this salt too, so both would split the units alike. Choose another."
            yield Problem(("experiments", key, "salt"), message)
