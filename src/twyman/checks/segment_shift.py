"""A segment that the treatment itself changes. Its results compare unlike groups, and are withheld."""

from twyman.checks import mixes
from twyman.checks.evidence import Evidence
from twyman.checks.mixes import Shift
from twyman.scorecard import Chart, Finding, Line
from twyman.wording import listed, p_clause, percent

NAME = "segment_shift"


def check(evidence: Evidence) -> Finding | list[Finding]:
    names = mixes.dimensions(evidence.census)
    if not names:
        return Finding(NAME, "skipped", "There is no mix to compare. It needs `segments` that have several values.")
    if not (shifts := mixes.shifts(evidence)):
        if mixes.is_mismatched(evidence):
            return Finding(NAME, "skipped", "The split is wrong in total: see srm. This needs one that is as planned.")
        return Finding(NAME, "pass", f"There is no sign that a treatment changes {listed(names)}.")
    return [_finding(evidence, each) for each in shifts]


def _finding(evidence: Evidence, shift: Shift) -> Finding:
    arms, noun, name = evidence.census.arms, evidence.census.noun, shift.dimension
    value, shares = shift.values[shift.place], shift.shares[:, shift.place]
    seen = (
        f"{percent(shares[shift.arm])} of {noun}s in {arms[shift.arm]} have {name} = {value}, against "
        f"{percent(shares[0])} in {arms[0]} ({p_clause(shift.p_value)})"
    )
    remedy = f"Judge by the total. Record {name} before exposure and segment by that, or make it a metric."
    if shift.seen_at == "last":
        opening = f"The treatment changes {name}: at their last exposure, {seen}."
    else:
        opening = f"The treatment may change {name}: {seen}. The data cannot tell this from a faulty split."
        remedy = f"Find out when {name} is recorded. If it is after exposure, use its value from before. If it is "
        remedy += "before, the split is at fault: see srm_segment."
    return Finding(
        NAME,
        "warn",
        f"{opening} When {noun}s move between groups, every group can rise while the total falls (Simpson's "
        f"paradox), so the results by {name} are withheld.",
        remedy,
        p_value=shift.p_value,
        withholds=(name,),
        chart=Chart(
            f"Share of {noun}s by {name}" + (", at their last exposure" if shift.seen_at == "last" else ""),
            "bars",
            "share",
            shift.values,
            tuple(Line(arms[arm], tuple(shift.shares[arm].tolist())) for arm in (0, shift.arm)),
            marked=(value,),
        ),
    )
