"""What an experiment needs of a person, and the one word for where it stands."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from twyman.lifecycle.headline import OPEN, WINS
from twyman.lifecycle.launch import OPEN as PENDING
from twyman.lifecycle.launch import Launch
from twyman.lifecycle.run import Run
from twyman.wording import listed

Kind = Literal["abort", "block", "hold", "failure", "approval", "gate", "verdict"]
URGENCY: tuple[Kind, ...] = get_args(Kind)

_ADVICE = {
    "ship": "{} has won. Ship it, or record why not.",
    "replicate": "{} looks like a win, but not surely. Replicate it.",
    "flat": "{} makes no difference that matters. Stop it, and record what was learned.",
    "inconclusive": "{} has run its plan without an answer. Stop it, or plan a larger test.",
    "abort": "{} does harm, and is still served. Stop it.",
}


@dataclass(frozen=True)
class Need:
    kind: Kind
    words: str  # with no figure, so that it gives no hidden result away


@dataclass(frozen=True)
class Situation:
    run: Run | None
    request: Launch | None  # the last request to start, unless it started or was cancelled
    verdicts: Mapping[str, str]
    is_blocked: bool
    is_over: bool
    has_failed: bool  # its latest analysis
    is_stalled: bool  # its ramp, by stale data
    is_decided: bool  # someone has recorded a decision on this run and these verdicts
    awaits_rerun: bool  # its win must be certified first


def phase(run: Run | None, request: Launch | None, *, has_next_step: bool) -> str:
    if request and request.state in PENDING and not (run and run.is_running):
        return "starting"
    if run is None or run.state != "running":
        return run.state if run else "draft"
    return (
        "held" if run.course.holds else "warming up" if run.is_warming_up else "ramping" if has_next_step else "running"
    )


def needs(now: Situation) -> list[Need]:
    """The most urgent first."""
    found = [*_of_request(now.request), *(_of_run(now.run, now) if now.run else ())]
    if now.has_failed:
        found.append(Need("failure", "Its analysis failed. Fix the cause, and it is tried again."))
    return sorted(found, key=lambda each: URGENCY.index(each.kind))


def _of_request(request: Launch | None) -> Iterator[Need]:
    if request is None or request.state == "working":
        return
    if request.state == "waiting":
        yield Need("approval", f"Its start waits for an approval by someone other than {request.actor}.")
    elif failed := [each.name for each in request.gates if each.refuses]:
        gates = f"gate{'s' * (len(failed) > 1)} {listed(failed)}"
        yield Need("gate", f"Its start failed the {gates}. Fix the plan, or override with a reason.")
    else:
        yield Need("gate", "Its start did not go through. See why, and ask again.")


def _of_run(run: Run, now: Situation) -> Iterator[Need]:
    if run.course.aborts and not now.is_decided and (run.is_running or run.state == "aborted"):
        causes = listed(dict.fromkeys(each.cause for each in run.course.aborts))
        if run.is_running:
            arms = listed(run.served.aborted)
            yield Need("abort", f"{arms} was aborted for {causes}, and the rest goes on. Record what was learned.")
        else:
            yield Need("abort", f"It was aborted for {causes}. Fix the cause and restart it, or record the decision.")
    if not run.is_running:
        return
    if now.is_blocked:
        yield Need("block", "A failed check hides its results. Follow the remedy under Health.")
    if holds := [each.cause for each in run.course.holds if not (now.is_blocked and each.trigger == "block")]:
        yield Need("hold", f"It is held for {listed(dict.fromkeys(holds))}. Look into it, then resume or stop it.")
    if now.is_stalled:
        yield Need("hold", "Stale data hold its ramp. Check that the application still sends events.")
    if not (now.is_decided or now.is_blocked):
        yield from _of_verdicts(run, now)


def _of_verdicts(run: Run, now: Situation) -> Iterator[Need]:
    for variant in run.treatments:
        verdict = now.verdicts.get(variant, "")
        if verdict in WINS and variant in run.course.confirms:
            yield Need("verdict", f"{variant} has won again, which confirms it. Ship it, or record why not.")
        elif verdict in WINS and now.awaits_rerun:
            continue
        elif verdict in _ADVICE:
            yield Need("verdict", _ADVICE[verdict].format(variant))
        elif verdict in OPEN and now.is_over:
            yield Need("verdict", f"{variant} has run its plan. Ship it or stop it.")
