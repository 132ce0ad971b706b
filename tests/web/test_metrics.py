import re

import pytest

from server.support import spec
from twyman.server.web import metric_form
from twyman.server.web.filters import Filter
from twyman.service import editing, launch
from web.filling import fields_of, fragment, resend, send, track
from web.hosting import MARKUP, assert_stays_text, marked, text_of

MINE = ["experimenter@example.org"]
BOUGHT = "event = 'purchase'"
# What is typed for each kind, and the definition that it makes.
KINDS = {
    "conversion": (
        {"event": "view", "delay": "7d", "window": "7d"},
        {"where": "event = 'view'", "delay": "7d", "window": "7d"},
    ),
    "count": (
        {
            "event": "it's",
            "tests.attribute": ["plan", "unit price"],
            "tests.operator": ["in", "above"],
            "tests.values": ["a, b", "5"],
            "where": "x = 1 OR y = 2",
        },
        {"where": """event = 'it''s' AND plan IN ('a', 'b') AND "unit price" > 5 AND (x = 1 OR y = 2)"""},
    ),
    "sum": ({"event": "purchase", "value": "value", "cap": "500"}, {"where": BOUGHT, "value": "value", "cap": 500}),
    "mean": ({"value": "ms", "goal": "decrease", "q": "left over"}, {"value": "ms", "goal": "decrease"}),
    "quantile": ({"value": "ms", "q": "0.95"}, {"value": "ms", "q": 0.95}),
    "distinct": ({"value": "page"}, {"value": "page"}),
    "funnel": (
        {"steps.event": ["view", "purchase"], "steps.name": ["", "paid"], "event": "left over"},
        {"steps": {"view": "event = 'view'", "paid": BOUGHT}},
    ),
    "visits": ({"gap": "1h"}, {"gap": "1h"}),
    "time_to": (
        {"window": "3d", "time_unit": "days", "goal": "increase"},
        {"window": "3d", "time_unit": "days", "goal": "increase"},
    ),
    "share": (
        {"per": "query", "following": "not_followed_by", "after": "purchase"},
        {"per": "query", "not_followed_by": BOUGHT},
    ),
    "ratio": (
        {"numerator": "revenue", "denominator": "views", "event": "left over"},
        {"numerator": "revenue", "denominator": "views"},
    ),
    "composite": (
        {"weights.metric": ["revenue", "orders"], "weights.weight": ["", "-2"]},
        {"weights": {"revenue": 1, "orders": -2}},
    ),
}


def saved(site, name):
    return editing.body_of(site.platform.workspace(site.environment), "metrics", name)


def words(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.text).split())


def test_every_kind_is_built_without_sql_and_saved_again_unchanged(site, experimenter):
    assert KINDS.keys() == metric_form.KINDS.keys() == metric_form.MODELS.keys()
    site.apply(spec())
    blank = experimenter.open("new-metric")
    for kind, (typed, body) in KINDS.items():
        page = resend(experimenter, blank, typed, key=f"my/{kind}", kind=kind)
        assert f"my/{kind} is saved" in text_of(page), (kind, marked(page), text_of(page)[:600])
        expected = body | {"kind": kind, "owners": MINE}
        assert {key: value for key, value in saved(site, f"my/{kind}").items() if key != "source"} == expected
        assert "Nothing had changed" in text_of(resend(experimenter, experimenter.open(f"edit-metric/my%2F{kind}")))
    copied = resend(experimenter, experimenter.open("new-metric", like="my/count"), key="again")
    assert "again is saved" in text_of(copied) and saved(site, "again") == saved(site, "my/count")


def test_an_empty_environment_takes_its_first_metric(site, experimenter, viewer):
    assert "Build the first from your events" in text_of(experimenter.open("metrics"))
    assert "New metric" not in text_of(viewer.open("metrics"))
    page = resend(experimenter, experimenter.open("new-metric"), key=MARKUP, description=MARKUP, event=MARKUP)
    for each in (
        page,
        viewer.open("metrics"),
        experimenter.get(page.url.raw_path.decode().replace("/metrics/", "/edit-metric/")),
    ):
        assert_stays_text(each)
    assert "Version 1" in text_of(page) and not site.platform.workspace(site.environment).project.experiments
    site.apply(spec())
    assert len(site.platform.workspace(site.environment).project.metrics) == 6


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"key": "bought"}, "key"),
        ({"key": "a,b"}, "key"),
        ({"window": "soon"}, "window"),
        ({"kind": "sum"}, "value"),
        ({"kind": "time_to"}, "window"),
        ({"kind": "quantile", "value": "ms", "q": "95"}, "q"),
        ({"kind": "funnel"}, "steps"),
        ({"kind": "ratio", "numerator": "revenue"}, "denominator"),
        ({"kind": "composite"}, "weights"),
        ({"kind": "share", "per": "query"}, "after"),
        ({"where": "x IN (SELECT 1)"}, "where"),
        ({"event": "view", "where": "1) OR (1"}, "where"),
        ({"tests.attribute": "ms", "tests.operator": "above", "tests.values": "1 OR 1"}, "tests"),
        ({"owners": "kim"}, "owners"),
    ],
)
def test_a_mistake_marks_its_field_and_keeps_what_was_typed(site, experimenter, typed, field, monkeypatch):
    monkeypatch.setattr("twyman.server.web.pages.metrics._survey", lambda visit: None)
    site.apply(spec())
    sent = {"key": "new", "description": "Kept"} | typed
    page = resend(experimenter, experimenter.open("new-metric"), sent)
    assert marked(page) == [field] and all(fields_of(page)[name] == [value] for name, value in sent.items())


def test_only_owners_and_admins_change_a_metric_and_never_unawares(site, experimenter, admin):
    site.apply(spec(metrics__views__owners=["Experimenter@example.org"]))
    assert experimenter.open("edit-metric/orders").status_code == 403 and "Edit" not in text_of(
        experimenter.open("metrics/orders")
    )
    assert experimenter.submit("edit-metric/orders", kind="count", revision=1).status_code == 403
    mine = experimenter.open("edit-metric/views")
    resend(admin, admin.open("edit-metric/views"), event="page", reason="Renamed")
    previewed = resend(experimenter, mine, description="Mine", window="never", intent="preview")
    conflict = resend(experimenter, previewed, window="")
    assert "was changed while you were editing" in text_of(conflict) and "event = 'page'" in text_of(conflict)
    assert "description" not in saved(site, "views")
    text = text_of(resend(experimenter, conflict))
    assert "Version 3" in text and saved(site, "views")["description"] == "Mine"


def test_a_running_experiment_freezes_all_but_the_owners_and_the_words(site, admin, viewer):
    site.apply(spec(metrics__revenue__where="(event='purchase')"))
    launch.start(site.platform, site.actor, "checkout")
    assert "This metric is frozen" in text_of(viewer.open("metrics/revenue"))
    assert (
        "frozen" not in text_of(viewer.open("metrics/views")) and text_of(viewer.open("metrics")).count("Frozen") == 4
    )
    refused = resend(admin, admin.open("edit-metric/revenue"), event="refund")
    assert marked(refused) == ["event"] and "twyman stop" not in refused.text
    assert "is saved" in text_of(
        resend(admin, admin.open("edit-metric/revenue"), owners="a@b.org", description="Money")
    )
    assert saved(site, "revenue")["where"] == "(event='purchase')"


def test_the_catalogue_is_searched_by_name_owner_and_event(site, experimenter):
    site.apply(spec(metrics__orders__owners=MINE))

    def names(**query):
        return re.findall(r'<th scope="row"><a [^>]*>(\w+)', experimenter.open("metrics", **query).text)

    assert names(q="PURCHASE count") == names(q="experimenter@") == names(view="mine") == ["orders"]
    assert names(view="unused") == ["views"] and names(view="failing") == []
    assert "checkout Part of another metric Draft" in text_of(experimenter.open("metrics/orders"))


def test_a_preview_gives_the_figures_of_the_events_and_saves_nothing(site, experimenter):
    blank = experimenter.open("new-metric")
    assert "Track some first" in fragment(experimenter, resend(experimenter, blank, intent="preview"), "preview").text
    track(site)
    site.clock.advance(minutes=3)
    typed = {"kind": "sum", "value": "value", "tests.attribute": "plan", "tests.operator": "in", "tests.values": "pro"}
    page = resend(experimenter, blank, typed, event="purchase", intent="preview")
    text = words(fragment(experimenter, page, "preview"))
    assert "5 days on all 600 users" in text and "Value 3.750" in text and "Detectable lift" in text
    assert 10 < float(re.search(r"Have any ([\d.]+)%", text)[1]) < 15
    assert (
        "view 600 purchase 150" in words(seen := fragment(experimenter, page, "seen"))
        and '<option value="pro">' in seen.text
    )
    assert not site.platform.workspace(site.environment).bodies


def test_a_metric_is_built_from_the_events_seen_in_chromium(site, browse):
    track(site)
    send(site, [{"type": "track", "unit": "u1", "event": MARKUP, "time": site.clock.now.timestamp() - 60}])
    tab = browse(site, "experimenter")
    page = tab.open("new-metric")
    page.wait_for_selector("#seen-events option[value=purchase]", state="attached", timeout=90_000)
    assert not page.is_visible("[name=value]")
    page.select_option("[name=kind]", "sum")
    assert page.is_visible("[name=value]")
    page.select_option("[name=kind]", "conversion")
    tab.fill(key="bought", event="purchase")
    tab.press("Preview")
    page.wait_for_selector("#preview .ui-stats", timeout=90_000)
    assert "25.00%" in page.inner_text("#preview")
    tab.check()
    tab.press("Make the metric")
    assert saved(site, "bought")["where"] == BOUGHT


@pytest.mark.parametrize(
    "text",
    [
        "event = 'a' AND plan <> 'x' AND NOT country IN ('US', 'a,b') AND ms <= -2.5",
        "event IN ('a', 'b') AND CONTAINS(url, 'x') AND \"select\" = 'y'",
        "event = 'a' AND (x = 1 OR y = 2)",
        "event = 'a' OR event = 'b'",
        "ms > other AND plan = ''",
        "not sql ((",
    ],
)
def test_a_condition_survives_the_form(text):
    assert Filter.of(text, with_tests=True).text("where") == text
