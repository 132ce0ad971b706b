"""A study whose units were randomised in clusters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from twyman.analysis.measured import Measured
from twyman.analysis.study import Study
from twyman.checks.effects import STAND_INS
from twyman.checks.roster import ClusterCensus, members
from twyman.errors import InputError
from twyman.query.formula import Formula
from twyman.scorecard import Scorecard
from twyman.sections.clusters import ClusterCost, Clustering
from twyman.spec.designs.groups import Switchback
from twyman.spec.experiment import Experiment, Questions
from twyman.stats.clusters import likeness
from twyman.wording import counted, listed

_NOUNS = {"pairs": "region", "switchback": "block"}


def adapted(study: Study) -> Study:
    if study.schedule is None:  # more clusters may yet enter one that is running
        _refuse_lone_clusters(study)
    return replace(
        study,
        metrics=[replace(each, noun=cluster_noun(study.questions)) for each in study.metrics],
        notes=(*study.notes, *_notes(study)),
        extensions=(*study.extensions, partial(_with_costs, study)),
    )


def cluster_noun(plan: Questions) -> str:
    return _NOUNS.get(getattr(getattr(plan, "design", None), "kind", ""), "cluster")


def _notes(study: Study) -> Iterator[str]:
    census, plan = study.evidence.census, study.questions
    if isinstance(plan, Experiment):  # a table's choices say so already
        by = "blocks of time" if isinstance(plan.design, Switchback) else getattr(plan.design, "by", None)
        yield f"The units counted here are clusters ({by}); the means are per unit."
    if isinstance(census, ClusterCensus) and census.mixed:
        yield (
            f"The results are for the whole clusters. The {counted(int(census.mixed.counts.sum()), 'unit')} of the "
            "mixed ones serve only to test for interference."
        )


def _refuse_lone_clusters(study: Study) -> None:
    census = study.evidence.census
    lone = [arm for arm, count in zip(census.arms, census.counts.sum(0), strict=True) if count == 1]
    if lone and not (census.several or census.unknown):
        raise InputError(
            f"{study.name}: there is only one cluster in {listed(lone)}, so nothing tells the treatment's effect from "
            "what is peculiar to that cluster, however many units it has. Randomise several clusters to each "
            "variant, or switch one back and forth in time (`twyman design switchback`)."
        )


def _with_costs(study: Study, card: Scorecard, measured: Measured) -> Scorecard:
    lab, census, questions = study.lab, study.evidence.census, study.questions
    assert lab is not None
    names = study.decision_frame.names or study.frame.names[:STAND_INS]
    formulas = {name: each for name in names if isinstance(each := lab.compiled.get(name), Formula)}
    by_unit = replace(lab, enrolment=replace(lab.enrolment, clustered=False)).summarise(formulas) if formulas else {}
    costs = tuple(
        ClusterCost(name, found.icc, found.design_effect, found.units / found.design_effect)
        for name in formulas
        if (found := likeness(by_unit[name].capped.take([0], 3), measured.moments[name].capped.take([0], 3)))
    )
    by = getattr(questions, "cluster", None) or getattr(getattr(questions, "design", None), "by", None) or "cluster"
    units = dict(zip(census.arms, map(int, members(census).sum(0)), strict=True))
    return replace(card, clusters=Clustering(by, card.units, units, costs))
