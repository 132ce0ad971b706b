"""A test that stopped short of its plan: a lift at an early stop is overstated, and no verdict is no answer."""

from twyman.checks.evidence import Evidence, Outcome
from twyman.scorecard import Finding
from twyman.wording import days, listed


def check(evidence: Evidence) -> Finding:
    progress = evidence.progress
    if progress is None or evidence.outcomes is None:
        needs = "a planned `duration`" if progress is None else "results that can be shown"
        return Finding("early_stop", "skipped", f"The stop was not checked. It needs {needs}.")
    planned = progress.planned_days or float("inf")
    early = [each for each in evidence.outcomes if each.settled and (each.day or 0) < planned]
    messages, remedies = [_settled(each) for each in early], []
    if early:
        remedies.append("The verdict allows for the looks. To size the effect, use the expected lift or a holdout.")
    if progress.is_over and progress.planned_days and progress.day < planned and len(early) < len(evidence.outcomes):
        messages.append(
            f"The experiment ended at day {days(progress.day)} of {days(planned)} without crossing a boundary, so it "
            "had less power than was planned."
        )
        remedies.append("Do not read the lack of a win as a lack of effect.")
    if not messages:
        return Finding("early_stop", "pass", "Nothing was decided before the planned end.")
    return Finding("early_stop", "warn", " ".join(messages), " ".join(remedies))


def _settled(outcome: Outcome) -> str:
    size = "lift" if outcome.settled == "ship" else "harm"
    message = (
        f"The figures for {outcome.variant} were settled at day {days(outcome.day or 0)}. A test stops early when it "
        f"is on a swing, so the {size} seen then tends to be too large."
    )
    if outcome.reversed_metrics:
        message += f" The data since then disagree on {listed(outcome.reversed_metrics)}: look at the raw figures."
    return message
