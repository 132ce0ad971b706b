"""The rules that relate one part of a spec to another."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from twyman.errors import suggest
from twyman.spec.experiment import MAX_METRICS, MAX_PHASES, MAX_SEGMENTS, Experiment, Questions
from twyman.spec.metrics import ADDITIVE, Composite, EventMetric, Funnel, Metric, Quantile
from twyman.spec.population import Events
from twyman.spec.problem import KeyPath, Problem
from twyman.spec.project import Project
from twyman.spec.values import fold, in_zone

MAX_NESTING = 10

_ROLE_LISTS = ("oec", "guardrails", "diagnostics", "quality", "latency")
_COLUMN_LISTS = ("segments", "covariates")
_LINKS = ("replicates", "holdout_of")
_SUGGESTIONS = 20  # each one compares a name with every metric


def cross_check(project: Project) -> list[Problem]:
    metric_names = _Names("metric", project.metrics, "Define it under `metrics`.")
    problems = [*_sources(project), *_parts(project.metrics, metric_names), *_nesting(project.metrics)]
    problems += [*_relatives(project.metrics, metric_names), *_steps(project.metrics), *_lineage(project.experiments)]
    if not (project.experiments or project.flags or project.metrics):
        problems.append(Problem(("experiments",), "this is missing. Declare an experiment, or a flag under `flags`."))
    for name, template in project.templates.items():
        found = [*_roles(template, metric_names), *_lists(template)]
        problems += [Problem(("templates", name, *problem.key_path), problem.message) for problem in found]
    if any(problem.key_path[0] == "templates" for problem in problems):
        return problems  # each experiment would repeat them
    for key, experiment in project.experiments.items():
        found = [
            *_variants(experiment),
            *_phase_weights(experiment),
            *_times(experiment, project.timezone),
            *_exclusions(experiment, project.timezone),
            *_roles(experiment, metric_names),
            *_lists(experiment),
            *_plan(experiment),
        ]
        if experiment.design and not found:
            found += experiment.design.problems(experiment)
        problems += [Problem(("experiments", key, *problem.key_path), problem.message) for problem in found]
    return problems


class _Names:
    """The names that a key may refer to."""

    def __init__(self, noun: str, known: Collection[str], cure: str = "") -> None:
        self._noun, self._known, self._cure = noun, known, cure
        self._misses = 0

    def check(self, name: str, path: KeyPath) -> Iterator[Problem]:
        if name not in self._known:
            self._misses += 1
            cure = suggest(name, self._known) if self._known and self._misses <= _SUGGESTIONS else self._cure
            yield Problem(path, f"there is no {self._noun} '{name}'. {cure}".strip())


def _sources(project: Project) -> Iterator[Problem]:
    cure = "Declare the event log under `sources`."
    names = _Names("source", project.sources, cure)
    for name, metric in project.metrics.items():
        if metric.record and metric.record.source:
            yield from names.check(metric.record.source, ("metrics", name, "record", "source"))
    for path, noun, title, events in _readers(project):
        if events.source is not None:
            yield from names.check(events.source, (*path, "source"))
        elif not project.sources:
            yield Problem(("sources",), f"the {noun} {title} needs events, and there is no source. {cure}")
            return
        elif len(project.sources) > 1:
            message = f"there are several sources, so this {noun} needs a `source`. {suggest('', project.sources)}"
            yield Problem(path, message)


def _readers(project: Project) -> Iterator[tuple[KeyPath, str, str, EventMetric | Events]]:
    """Whatever takes events from a source, with its place, what it is and which one."""
    for name, metric in project.metrics.items():
        if isinstance(metric, EventMetric):
            yield ("metrics", name), "metric", f"'{name}'", metric
    for key, experiment in project.experiments.items():
        if experiment.trigger:
            yield ("experiments", key, "trigger"), "trigger", f"of '{key}'", experiment.trigger
    if project.bots.rate:
        yield ("bots", "rate"), "rule", "for bots", project.bots.rate


def _relatives(metrics: Mapping[str, Metric], names: _Names) -> Iterator[Problem]:
    """Twins count the same events, so both must add up. A part of a whole may be a rate too, but not a quantile."""
    for name, metric in metrics.items():
        for key, other in (("parent", metric.parent), ("twin", metric.twin)):
            if other is None:
                continue
            path = ("metrics", name, key)
            yield from names.check(other, path)
            if other == name:
                yield Problem(path, f"a metric cannot be its own {key}. Name another, or remove this key.")
            elif other in metrics and key == "twin":
                yield from _additive(name, metric, path) or _additive(other, metrics[other], path)
            elif any(isinstance(each, Quantile) for each in (metric, metrics.get(other))):
                yield Problem(path, "a quantile is neither a part nor a whole. Compare counts, sums or rates.")


def _additive(name: str, metric: Metric, path: KeyPath) -> list[Problem]:
    message = (
        f"'{name}' is a {metric.kind} metric, which does not give every unit a number to add up. "
        "Use a count, distinct, sum, conversion, funnel, visits or composite metric."
    )
    return [] if isinstance(metric, ADDITIVE) else [Problem(path, message)]


def _steps(metrics: Mapping[str, Metric]) -> Iterator[Problem]:
    for name, metric in metrics.items():
        steps = metric.steps.items() if isinstance(metric, Funnel) else ()
        for (before, earlier), (step, condition) in pairwise(steps):
            if condition.split() == earlier.split():
                yield Problem(
                    ("metrics", name, "steps", step),
                    f"this is the same as the step '{before}', and one event would meet both. "
                    "Remove it, or add what tells them apart.",
                )


def _parts(metrics: Mapping[str, Metric], names: _Names) -> Iterator[Problem]:
    for name, metric in metrics.items():
        for path, part in _part_keys(name, metric):
            yield from names.check(part, path)
            if part in metrics:
                yield from _additive(part, metrics[part], path)
        if isinstance(metric, Composite) and not any(metric.weights.values()):
            yield Problem(("metrics", name, "weights"), "every weight is 0. Give a part some other weight.")


def _part_keys(name: str, metric: Metric) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(metric, Composite):
        yield from ((("metrics", name, "weights", part), part) for part in metric.parts)
    elif metric.parts:
        yield from ((("metrics", name, key), value) for key, value in metric if key in ("numerator", "denominator"))


def _nesting(metrics: Mapping[str, Metric]) -> Iterator[Problem]:
    graph = {name: metric.parts for name, metric in metrics.items() if metric.parts}
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield Problem(("metrics", cycle[0]), f"this is made of itself: {' -> '.join(cycle)}. Remove one of the links.")
        return
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = max((depth[part] + 1 for part in graph.get(name, ())), default=0)
        if depth[name] == MAX_NESTING + 1:
            yield Problem(("metrics", name), f"its parts nest more than {MAX_NESTING} deep. Weight them directly.")


def _lineage(experiments: Mapping[str, Experiment]) -> Iterator[Problem]:
    """A key that is not in this spec may be in the history, which only an analysis reads."""
    links = {key: {name: getattr(each, name) for name in _LINKS} for key, each in experiments.items()}
    for key, own in links.items():
        if all(own.values()):
            yield Problem(("experiments", key, "holdout_of"), "this is a replication already. Remove one of the keys.")
    try:
        TopologicalSorter({key: filter(None, own.values()) for key, own in links.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        link = next(name for name, key in links[cycle[0]].items() if key == cycle[1])
        message = f"this follows itself: {' -> '.join(cycle)}. Keep the key on the later experiment only."
        yield Problem(("experiments", cycle[0], link), message)


def _plan(experiment: Experiment) -> Iterator[Problem]:
    if experiment.duration and experiment.open_ended:
        yield Problem(("open_ended",), "this contradicts `duration`. Keep `duration` if an end was planned.")
    if experiment.rollout and experiment.oec:
        yield Problem(("oec",), "a safe rollout has nothing to win. Make this a guardrail, or use the template `ab`.")
    if experiment.blind and not experiment.is_sequential:
        yield Problem(("blind",), "one look always has a verdict, so nothing is hidden. Add a `duration`.")


def _variants(experiment: Experiment) -> Iterator[Problem]:
    spelling: dict[str, str] = {}
    for name in experiment.variants:
        if not fold(name):
            yield Problem(("variants", name), "this name is blank. Name the variant as the exposures do.")
        elif (first := spelling.setdefault(fold(name), name)) != name:
            message = f"this is the same as '{first}', since case and surrounding spaces are ignored. Remove one."
            yield Problem(("variants", name), message)
    yield from _Names("variant", experiment.variants).check(experiment.control, ("control",))
    yield from _split(experiment, experiment.variants, ("variants",))


def _phase_weights(experiment: Experiment) -> Iterator[Problem]:
    if len(experiment.phases) > MAX_PHASES:
        cure = f"Keep at most {MAX_PHASES:,}: only a change of the split between variants needs one."
        yield Problem(("phases",), f"there are {len(experiment.phases):,} phases. {cure}")
    names = _Names("variant", experiment.variants)
    for index, phase in enumerate(experiment.phases):
        path = ("phases", index, "weights")
        unknown = [problem for name in phase.weights for problem in names.check(name, (*path, name))]
        yield from unknown or _split(experiment, phase.weights, path)


def _split(experiment: Experiment, weights: Mapping[str, float], path: KeyPath) -> Iterator[Problem]:
    if experiment.control not in experiment.variants:
        return
    if not weights.get(experiment.control):
        yield Problem(path, f"the control, '{experiment.control}', gets no units. Give it a weight above 0.")
    if not any(weight for name, weight in weights.items() if name != experiment.control):
        yield Problem(path, "no treatment gets any units. Give one a weight above 0.")


def _times(experiment: Experiment, timezone: str) -> Iterator[Problem]:
    """The start, the phases and the end must each come after the one before."""
    moments = [
        (("start",), "the start", experiment.start),
        *((("phases", n, "start"), f"phase {n + 1}", phase.start) for n, phase in enumerate(experiment.phases)),
        (("end",), "the end", experiment.end),
    ]
    given = [(path, name, moment) for path, name, moment in moments if moment]
    for (_, earlier_name, earlier), (path, name, moment) in pairwise(given):
        if in_zone(moment, timezone) <= in_zone(earlier, timezone):
            yield Problem(
                path,
                f"{name} ({moment}) is not after {earlier_name} ({earlier}). "
                "Correct the dates: the order is start, phases, end, and a date means its first moment.",
            )


def _exclusions(experiment: Experiment, timezone: str) -> Iterator[Problem]:
    for index, each in enumerate(experiment.exclude):
        if each.start and each.end and in_zone(each.end, timezone) <= in_zone(each.start, timezone):
            yield Problem(
                ("exclude", index, "end"),
                f"the end ({each.end}) is not after the start ({each.start}). "
                "A date means its first moment, so to leave out one day, end on the next.",
            )


def _roles(experiment: Questions, metric_names: _Names) -> Iterator[Problem]:
    for key in _ROLE_LISTS:
        for index, name in enumerate(getattr(experiment, key)):
            yield from metric_names.check(name, (key, name if key == "guardrails" else index))
    for index, name in enumerate(experiment.permute):
        if ": " not in name:  # that is a funnel's step, which only the scorecard knows
            yield from metric_names.check(name, ("permute", index))


def _lists(experiment: Questions) -> Iterator[Problem]:
    for key in (*_ROLE_LISTS, *_COLUMN_LISTS):
        yield from _repeats(key, getattr(experiment, key))
    if len(experiment.segments) > MAX_SEGMENTS:
        yield Problem(("segments",), f"there are {len(experiment.segments)} segments. Keep at most {MAX_SEGMENTS}.")
    if (metrics := len(experiment.roles)) > MAX_METRICS:
        yield Problem(("diagnostics",), f"there are {metrics:,} metrics in all. Keep at most {MAX_METRICS:,}.")


def _repeats(key: str, names: Iterable[str]) -> Iterator[Problem]:
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            yield Problem((key, index), f"'{name}' is listed twice. Remove one.")
        seen.add(name)
