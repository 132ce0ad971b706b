import zlib
from dataclasses import replace

import pyarrow as pa
import pytest

import twyman
from server.support import SPEC, spec
from twyman.render import document, figures
from twyman.scorecard import Lineage
from twyman.service import decisions, experiments, headlines, launch, programme, timeline
from twyman.service.packing import pack
from twyman.store import scorecards as store
from twyman.store.scorecards import Packed, Place, Standing
from web.filling import finished
from web.hosting import MARKUP, assert_stays_text, text_of

PLAN = SPEC["experiments"]["checkout"]


def card(key, rate, units=(40_000, 40_000), **changes):
    """Against a control that converts 10% of the time."""
    columns = {"metric": ["bought"] * 2, "variant": ["control", "green"], "units": units, "mean": [0.1, rate]}
    rows = pa.table(columns | {"variance": [0.09, rate * (1 - rate)]})
    return replace(twyman.analyze(rows, summary=True, oec="bought"), experiment=key, **changes)


def keep(site, scorecard, run=0, *, is_full=True):
    site.clock.advance(minutes=1)
    place, now = Place(site.environment, scorecard.experiment, run), site.clock()
    with site.platform.database.writing() as connection:
        store.add(connection, place, Packed(now, is_full, 0, 1, zlib.compress(pack(scorecard))))
        store.save(connection, place, Standing(headlines.headline(scorecard, now, {}, is_warm_up=False)))


def lived_in(site):
    """Two wins, a flat result and a loss, and three that must not count."""
    cards = [
        card("checkout", 0.11, lineage=Lineage(prediction=0.3)),
        card("search", 0.108),
        card("banner", 0.1003, lineage=Lineage(prediction=0.01)),
        card("popup", 0.09),
        card("same", 0.111, lineage=Lineage(is_aa=True)),
        card("broken", 0.112, (40_000, 30_000)),
        card("secret", 0.113, blinded=("green",)),
    ]
    others = {f"experiments__{each.experiment}": PLAN for each in cards[1:]}
    site.apply(spec(hypothesis=f"A green button sells more {MARKUP}", **others))
    launch.start(site.platform, site.actor, "checkout")
    site.clock.advance(days=1)
    experiments.ship(site.platform, site.actor, "checkout", reason="It held up on phones")
    decisions.record(site.platform, site.actor, "checkout", "ship", "People overlooked the grey one")
    timeline.note(site.platform, site.actor, "checkout", "Contrast mattered more than colour")
    for each in cards:
        keep(site, each, run=int(each.experiment == "checkout"))
    return cards


def test_an_empty_programme_says_what_to_do(experimenter):
    assert (
        "No experiment has a verdict yet" in (text := text_of(experimenter.open("programme")))
        and "New experiment" in text
    )


def test_the_programme_is_the_history_of_the_stored_scorecards(site, viewer, tmp_path):
    for each in lived_in(site):
        (tmp_path / f"{each.experiment}.json").write_text(document.to_json(each))
    expected = twyman.history(tmp_path)
    text = text_of(finished(viewer, viewer.open("programme")))
    review = programme.known(site.platform, programme.basis(site.platform, site.environment))
    assert (review.results, review.impact, review.left_out) == (expected.results, expected.impact, expected.left_out)
    [impact] = review.impact
    assert impact.observed == pytest.approx(1.1 * 1.08 - 1) and impact.expected < impact.observed
    assert "Win rate 50% 2 treatments" in text and figures.lift(impact.expected) in text
    assert "Of 2 predictions, 1 lay within the interval, 1 above it" in text

    learned = viewer.open("programme", view="learned")
    assert_stays_text(learned)
    assert "Shipped green, by test. It held up on phones" in text_of(learned)
    assert not any(key in text_of(learned) for key in ("secret", "broken", "same"))
    for query in ({"q": "CONTRAST colour"}, {"q": "button"}, {"q": "overlooked"}, {"q": "phones", "outcome": "win"}):
        assert viewer.open("programme", view="learned", **query).text.count("<article") == 1
    assert "Nothing matches" in text_of(viewer.open("programme", view="learned", q="phones", outcome="loss"))
    assert "bought 4 3 of 4" in text_of(viewer.open("programme", view="metrics"))

    # A block that only an hourly scorecard knows of takes a win out at once.
    site.clock.advance(hours=1)
    keep(site, card("search", 0.108, (40_000, 30_000)), is_full=False)
    assert "Win rate 33% 1 treatment" in text_of(finished(viewer, viewer.open("programme")))
