"""What the server does next with a run: a pure function of its state, the evidence and the time.

Each decision is one move. The caller makes it and asks again, so an abort always comes before a step.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from twyman.lifecycle import batches, ramp
from twyman.lifecycle.course import Incident, Trouble
from twyman.lifecycle.headline import OPEN, WINS
from twyman.lifecycle.ramp import Evidence
from twyman.lifecycle.run import Run
from twyman.spec.experiment import Experiment
from twyman.wording import duration, listed

AlertKind = Literal["abort", "block", "hold", "loss", "verdict", "failure"]

_SEVERITY = ("abort", "hold", "alert")
_ADVICE = {
    "ship": "`twyman ship {key} {variant}` rolls it out.",
    "replicate": "`twyman replicate {key}` runs it again.",
}


@dataclass(frozen=True)
class Move:
    action: Literal["abort", "hold", "alert", "stall", "step", "reweigh", "verdict", "certify"]
    run: Run  # after the move
    reason: str
    alert: tuple[AlertKind, str] | None = None  # with its title
    trouble: Trouble | None = None


def protect(plan: Experiment, run: Run, evidence: Evidence, now: datetime) -> Move | None:
    """The answer to the gravest trouble that has had none."""
    new = [
        each
        for each in _troubles(evidence)
        if each.identity not in run.course.heard and each.variant in (None, *run.treatments)
    ]
    if not (run.is_running and new):
        return None
    trouble = min(new, key=lambda each: _SEVERITY.index(_response(plan, each)))
    key, response, cause = run.experiment, _response(plan, trouble), trouble.cause
    incident, run = Incident(**vars(trouble), time=now), run.hearing(trouble.identity)
    if response == "abort":
        run = run.aborted(incident)
        title = f"{f'{trouble.variant} of {key}' if run.is_running else key} was aborted for {cause}"
        return Move("abort", run, trouble.evidence, ("abort", title), trouble)
    kind: AlertKind = "block" if trouble.trigger in ("block", "mismatch") else "hold" if response == "hold" else "loss"
    if response == "hold":
        return Move("hold", run.held(incident), trouble.evidence, (kind, f"{key} is held for {cause}"), trouble)
    return Move("alert", run, trouble.evidence, (kind, f"{key} shows {cause}"), trouble)


def decide(plan: Experiment, run: Run, evidence: Evidence, now: datetime) -> Move | None:
    if not run.is_running:
        return None
    return (
        protect(plan, run, evidence, now)
        or next(_conclusions(plan, run, evidence), None)
        or _reweigh(plan, run, evidence, now)
        or _advance(plan, run, evidence, now)
        or _unguarded(run, evidence, now)
    )


def _troubles(evidence: Evidence) -> Iterator[Trouble]:
    if vitals := evidence.vitals:
        yield from (Trouble("harm", each.variant, each.metric, each.evidence) for each in vitals.harms)
        if vitals.mismatch:
            yield Trouble("mismatch", None, None, vitals.mismatch.evidence)
    if evidence.headline:
        yield from evidence.headline.troubles


def _response(plan: Experiment, trouble: Trouble) -> str:
    return "hold" if trouble.trigger == "block" else str(getattr(plan.responses, trouble.trigger))


def _conclusions(plan: Experiment, run: Run, evidence: Evidence) -> Iterator[Move]:
    if (headline := evidence.headline) is None or headline.is_warm_up:
        return
    key, heard = run.experiment, run.course.heard
    verdicts = {name: each for name, each in headline.verdicts.items() if name in run.treatments}
    won = [name for name, each in verdicts.items() if each.verdict in WINS]
    provisional = [name for name in won if plan.certify and not plan.replicates and name not in run.course.confirms]
    for variant, found in verdicts.items():
        is_told_already = found.verdict in ("invalid", "abort")  # as a trouble
        is_open = found.verdict in OPEN and not headline.is_over
        if is_told_already or is_open or (identity := f"verdict:{variant}:{found.verdict}") in heard:
            continue
        advice = _ADVICE.get(found.verdict, "It goes on being served until `twyman stop {key}`.")
        if variant in provisional:
            advice = "It can ship once an independent rerun has won too."
        elif variant in won and variant in run.course.confirms:
            advice = f"It won in run {run.course.replicates} too, so this confirms it. {_ADVICE['ship']}"
        elif variant in won and plan.replicates:
            advice = f"This confirms {plan.replicates}."
        reason = f"{found.reason} {advice.format(key=key, variant=variant)}"
        yield Move("verdict", run.hearing(identity), reason, ("verdict", f"{key}: {found.verdict} for {variant}"))
    # A run that is certifying one treatment is not cut short for another.
    if provisional and not (run.course.confirms or run.served.paused or "certify" in heard):
        reason = f"{listed(provisional)} won in {key}, whose wins must be certified."
        yield Move("certify", run.hearing("certify"), reason, ("verdict", f"A rerun of {key} has started"))


def _reweigh(plan: Experiment, run: Run, evidence: Evidence, now: datetime) -> Move | None:
    if not (found := batches.following(plan, run, evidence.headline, now)):
        return None
    batch, reason = found
    return Move("reweigh", run.reweighed(batch), reason)


def _advance(plan: Experiment, run: Run, evidence: Evidence, now: datetime) -> Move | None:
    at = ramp.position(plan.ramp, run)
    if at.place is None or at.following is None:
        return None
    step, following = plan.ramp[at.place], plan.ramp[at.following]
    if not (waits := list(ramp.waiting(plan, run, evidence, now))):
        held = f"Its hold of {duration(step.hold)} has passed, enough" if step.hold else "Enough"
        reason = (
            f"{held} units have arrived and nothing holds the ramp. Step {at.following + 1} of {len(plan.ramp)} "
            f"serves {ramp.described(following)}."
        )
        stepped = run.stepped(following, at.following, now)
        return Move("step", stepped.with_course(outside_units=ramp.outside_units(run, evidence)), reason)
    faults = [each.words for each in waits if each.is_fault and each.cause != "watch"]
    if not faults or (identity := f"stall:{at.place}:{run.served.share}") in run.course.heard:
        return None
    reason = f"The data are stale, so the ramp waits for {'; and for '.join(faults)}. It goes on when they are back."
    return Move("stall", run.hearing(identity), reason, ("hold", f"The ramp of {run.experiment} is held by stale data"))


def _unguarded(run: Run, evidence: Evidence, now: datetime) -> Move | None:
    """Harm would go unseen, whether or not a step is due."""
    fault = None if evidence.is_outside else ramp.watch_fault(run, evidence, now)
    if not (fault and fault.is_fault) or (identity := f"watch:{now:%Y-%m-%d}") in run.course.heard:
        return None
    reason = f"No step is taken, and only scorecards look for harm. It waits for {fault.words}."
    return Move("stall", run.hearing(identity), reason, ("failure", f"{run.experiment} is not being watched"))
