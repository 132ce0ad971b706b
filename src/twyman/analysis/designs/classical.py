"""Classical tests on request. They stand beside the verdict, and never change it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from twyman.analysis.designs import omnibus
from twyman.analysis.designs.permuted import permuted
from twyman.analysis.measured import Measured
from twyman.analysis.study import Study
from twyman.errors import InputError, suggest
from twyman.scorecard import Scorecard
from twyman.sections.classical import Kind, Test
from twyman.spec.designs.groups import Pairs, Switchback
from twyman.spec.values import fold

_RUNNING = "It holds for one look, so it waits for the planned end."
_UNPLANNED = "It holds for one look at a planned end, and this analysis is not at one."


def adapted(study: Study) -> Study:
    # Those designs replay their own draws.
    is_replayed = isinstance(getattr(study.questions, "design", None), Pairs | Switchback)
    return replace(
        study, extensions=(*study.extensions, partial(_with_tests, study, [] if is_replayed else asked(study)))
    )


def asked(study: Study) -> list[str]:
    """The metrics that `permute` names, as the scorecard spells them."""
    names, found = study.frame.names, []
    for given in study.questions.permute:
        if not (alike := [given] if given in names else [each for each in names if fold(each) == fold(given)]):
            message = f"'{given}' is not a metric of this scorecard. {suggest(given, names)}"
            if study.lab and study.lab.scanned:
                logs = study.lab.scanned.logs
                raise logs.spec.error(("experiments", logs.key, "permute"), message)
            raise InputError(f"--permute: {message}")
        found.append(alike[0])
    return list(dict.fromkeys(found))


def with_tests(card: Scorecard, wanted: Iterable[Test], tests: Iterator[Test], *, go_back: bool = False) -> Scorecard:
    """`tests` is run only where one look is valid, or if they `go_back` to the planned end.

    Elsewhere the `wanted` ones say why they have no p-value.
    """
    progress = card.progress
    if go_back or progress is None or (progress.is_over and progress.day == progress.planned_days):
        return replace(card, tests=(*card.tests, *tests))
    why = _RUNNING if progress.planned_days and not progress.is_over else _UNPLANNED
    return replace(card, tests=(*card.tests, *(replace(each, unavailable=why) for each in wanted)))


def by_treatment(study: Study, names: Iterable[str], kind: Kind) -> list[Test]:
    return [Test(name, kind, variant) for name in names for variant in study.frame.treatments]


def _with_tests(study: Study, names: list[str], card: Scorecard, measured: Measured) -> Scorecard:
    if study.questions.omnibus:
        card = with_tests(card, (Test(*each) for each in omnibus.wanted(study)), omnibus.tests(study, measured))
    return with_tests(card, by_treatment(study, names, "permutation"), permuted(study, names)) if names else card
