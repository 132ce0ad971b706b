"""A plan for one metric, from a baseline that the user gives."""

import math
from dataclasses import replace

from twyman.analysis.planning import clusters, sizing
from twyman.analysis.planning.answer import Answer, MetricPlan, Point, Unknown
from twyman.analysis.planning.options import MOST_UNITS, Options, figure, whole
from twyman.analysis.planning.sizing import Noise, Question
from twyman.errors import InputError
from twyman.stats import power
from twyman.wording import counted, percent, setting

DEFAULT_WEEKS = 2
_SIZES_SHOWN = (0.25, 0.5, 1, 2, 4)  # times the answer, where there is no traffic to make weeks of
_NOISE_LIMIT = 1e9


def plan(options: Options) -> Answer:
    noise, lift, rules = replace(_noise(options), grouping=clusters.given(options)), options.lift, options.rules()
    if lift and options.sd is None:
        _require_a_rate(noise.baseline, lift)
    question = Question(rules, "oec", lift and abs(lift))
    weekly = None if options.daily_units is None else 7 * _positive("--daily-units", options.daily_units)
    given = _given_units(options, weekly)
    unknown: Unknown = "units" if given is None else "power" if lift else "effect"
    if unknown == "power":
        options.refuse(["power"], "leaves nothing to solve for, with --mde and a size. Leave one of the three out.")

    def at(units: int) -> Point:
        return question.point(noise, units, math.ceil(round(units / weekly, 9)) if weekly else None)

    needed = at(_units_needed(question, noise, lift)) if lift else None
    planned = None if given is None else at(_enough_for_a_test(question, noise, given))
    point = planned or needed
    assert point is not None
    if weekly:
        weeks = sizing.weeks_shown(point.weeks, needed.weeks if needed else None)
        curve = [question.point(noise, math.floor(each * weekly), each) for each in weeks]
    else:
        curve = [at(math.ceil(point.units * times)) for times in _SIZES_SHOWN]
    name = "the rate" if options.sd is None else "the mean"
    metric = MetricPlan(name, "oec", options.sd is None, question.target, needed, planned, curve)
    return Answer(
        units=point.units,
        weeks=point.weeks,
        power=point.power or rules.power,
        detectable_effect=point.detectable_effect,
        solved_for=unknown,
        extrapolated=False,
        split_cost=sizing.split_cost(rules),
        rules=rules,
        metrics=[metric],
        warnings=[*sizing.guard_warnings(metric, [point]), *_rate_warnings(options, noise, question, point)],
        notes=[*clusters.notes(point.clusters), *sizing.rule_notes(rules), *_notes(options)],
        clusters=point.clusters,
    )


def _noise(options: Options) -> Noise:
    if options.baseline is None:
        raise InputError(
            "Give the metric's present value, as in `twyman plan --baseline 0.05 --mde 5%`, or a spec whose "
            "events can be replayed, as in `twyman plan twyman.yaml`."
        )
    baseline = figure("--baseline", options.baseline)
    if baseline == 0:
        raise InputError("--baseline: a lift of zero is still zero. Give the value that the control is expected at.")
    if options.sd is None:
        options.refuse(["skewness"], "goes with --sd. A rate's skewness follows from the rate: leave it out.")
        return _rate(baseline)
    spread = _positive("--sd", options.sd) / abs(baseline)
    if not 1 / _NOISE_LIMIT < spread < _NOISE_LIMIT:
        raise InputError(f"--sd: {options.sd} is out of all proportion to the baseline. Give both in the same unit.")
    skewness = 0.0 if options.skewness is None else figure("--skewness", options.skewness)
    if abs(skewness) > _NOISE_LIMIT:
        raise InputError(f"--skewness: {options.skewness} is more than any data can have. Check the figure.")
    return Noise(baseline, spread**2, skewness)


def _rate(rate: float) -> Noise:
    if not 1 / MOST_UNITS < rate < 1:
        raise InputError(
            f"--baseline: {rate:g} is not a rate between 0 and 1. Write a rate like 0.05 or 5%. For a mean, add "
            "its standard deviation over units with --sd."
        )
    return Noise(rate, (1 - rate) / rate, (1 - 2 * rate) / math.sqrt(rate * (1 - rate)), active=rate)


def _require_a_rate(rate: float, lift: float) -> None:
    if not 0 <= rate * (1 + lift) <= 1:
        limit, most = ("past 100%", 1 / rate - 1) if lift > 0 else ("below zero", -1)
        raise InputError(
            f"--mde: a lift of {setting(lift)} takes a rate of {setting(rate)} {limit}. The lift is relative: "
            f"give one within {percent(most, signed=True)}."
        )


def _positive(flag: str, value: object) -> float:
    number = figure(flag, value)
    if not 1 / MOST_UNITS <= number <= MOST_UNITS:
        raise InputError(f"{flag}: '{value}' cannot be used. Give a number above zero, up to {MOST_UNITS:.0e}.")
    return number


def _given_units(options: Options, weekly: float | None) -> int | None:
    """The size that the user has in mind, or None when that is the question."""
    if options.units is not None:
        options.refuse(["weeks"], "and --units both give the size. Keep one.")
        return whole("--units", options.units)
    if weekly is None:
        options.refuse(["weeks"], "needs the traffic. Add --daily-units, the new units that enter each day.")
        if options.mde is None:
            raise InputError(
                "Give --mde to learn the units needed, or a size (--units, or --weeks with --daily-units) to learn "
                "the detectable effect, or both to learn the power."
            )
        return None
    weeks = options.planned_weeks or (DEFAULT_WEEKS if options.mde is None else None)
    return weeks and math.floor(weeks * weekly)


def _units_needed(question: Question, noise: Noise, lift: float) -> int:
    design, each = question.tested(noise, MOST_UNITS)
    if not power.power_at(design, lift, MOST_UNITS / each) >= question.rules.power:
        raise InputError(f"--mde: a lift of {setting(lift)} needs over {MOST_UNITS:.0e} units. Look for a larger one.")
    units = power.units_needed(design, lift, question.rules.power) * each
    size = noise.grouping.size_at(units) if noise.grouping else 1
    return math.ceil(math.ceil(units / size) * size)


def _enough_for_a_test(question: Question, noise: Noise, units: int) -> int:
    design, each = question.tested(noise, units)
    if units < (fewest := design.fewest_units * each):
        raise InputError(
            f"A size of {counted(units, 'unit')} leaves an arm too few to have a variance. Raise --units, or --weeks "
            f"and --daily-units, to give at least {math.ceil(fewest):,}."
        )
    return units


def _rate_warnings(options: Options, noise: Noise, question: Question, point: Point) -> list[str]:
    """A rate's variance moves with the rate, which the usual formula ignores."""
    lift = options.lift or point.detectable_effect
    if options.sd is not None or not lift:
        return []
    before, after = noise.baseline, noise.baseline * (1 + lift)
    if after > 1:
        return ["The detectable lift takes the rate past 100%, so no gain can be found at this size. Add units."]
    control, treatment = question.rules.pair
    extra = (after * (1 - after) / (before * (1 - before)) - 1) * control / (control + treatment)
    if extra < 0.1:
        return []
    return [f"A lift this large makes the treatment noisier than the baseline. Allow up to {extra:.0%} more units."]


def _notes(options: Options) -> list[str]:
    notes = []
    if options.daily_units is None:
        notes.append("Add --daily-units for the length in whole weeks.")
    else:
        notes.append("Each day is taken to bring new units. If they return, plan from a spec, which measures that.")
    if options.sd is not None and options.skewness is None and sizing.split_cost(options.rules()) > 1.005:
        notes.append("An unequal split of a skewed metric can have its result withheld. Add --skewness to check.")
    return notes
