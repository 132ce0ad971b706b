"""Matched pairs and switchbacks, each with randomisation tests that replay its own draw."""

from dataclasses import replace
from functools import partial

from twyman.analysis.designs import classical, matched, switchback
from twyman.analysis.designs.permuted import permuted
from twyman.analysis.designs.whole_groups import spare_from_caps
from twyman.analysis.measured import Measured
from twyman.analysis.study import Study
from twyman.checks.effects import STAND_INS
from twyman.query.formula import Formula
from twyman.query.units import DAY
from twyman.scorecard import Scorecard
from twyman.spec.designs.groups import Pairs, Switchback


def adapted(study: Study) -> Study:
    lab, design = study.lab, getattr(study.questions, "design", None)
    assert lab and lab.scanned and isinstance(design, Pairs | Switchback)
    spare_from_caps(lab.scanned.logs, study.evidence.census)
    study = matched.adapted(study, design) if isinstance(design, Pairs) else switchback.adapted(study, design)
    key = study.decision_frame.names or study.frame.names[:STAND_INS]
    names = list(dict.fromkeys([*key, *classical.asked(study)]))
    return replace(study, extensions=(*study.extensions, partial(_replayed, study, design, names)))


def _replayed(study: Study, design: Pairs | Switchback, names: list[str], card: Scorecard, _: Measured) -> Scorecard:
    lab = study.lab
    assert lab is not None
    shown = next((each for each in (*names, *study.frame.names) if isinstance(lab.compiled[each], Formula)), None)
    if end := _passed_end(study):
        card = replace(card, notes=(*card.notes, "The randomisation tests use the data up to the planned end."))
    if isinstance(design, Pairs):
        # What clustering costs says nothing of pairs, which take most of that back.
        card = replace(card, pairs=matched.section(lab, design, shown), clusters=None)
        tests = matched.tossed(study, design, names, end)
    else:
        clusters = card.clusters and replace(card.clusters, by="block" + (f" and {design.by}" if design.by else ""))
        card = replace(card, switchback=switchback.section(lab, design, shown), clusters=clusters)
        tests = permuted(study, names, by_coins=True, cutoff=end)
    wanted = classical.by_treatment(study, names, "randomisation")
    return classical.with_tests(card, wanted, tests, go_back=end is not None)


def _passed_end(study: Study) -> int | None:
    """The planned end of a test that ran on, as one on a server does until somebody stops it."""
    lab, planned = study.lab, study.questions.planned_days
    assert lab and lab.scanned
    if study.schedule and planned and study.schedule.day > planned:
        return lab.scanned.clock.start + round(planned * DAY)
    return None
