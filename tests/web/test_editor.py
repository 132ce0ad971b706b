"""Designing an experiment in the form, its gates and its start, and its way to and from a file."""

import json
import re
import time
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

from server.running import eventually
from twyman.cli import app
from twyman.service import editing, experiments, launch
from web.hosting import MARKUP, assert_stays_text, marked, text_of, value_of

ME, KEY = "experimenter@example.org", "checkout"
EDIT, START = f"experiments/{KEY}/edit", f"experiments/{KEY}/start"
METRICS = {
    "bought": {"kind": "conversion", "where": "event = 'purchase'"},
    "failed": {"kind": "conversion", "where": "event = 'error'", "goal": "decrease"},
    "views": {"kind": "count", "where": "event = 'view'"},
    "rate": {"kind": "ratio", "numerator": "bought", "denominator": "views"},
}
PLAN = {"variants": {"old": 1, "new": 1}, "control": "old", "oec": ["bought"], "owners": [ME]}


def spec(more=None, **keys):
    return json.dumps({"metrics": METRICS, "experiments": {KEY: PLAN | keys}} | (more or {}))


class Sent(HTMLParser):
    """What a browser would send of the page's main part."""

    def __init__(self, response):
        super().__init__()
        self.fields, self._skipped, self._open = {}, [], None
        self.feed(response.text.partition("<main")[2])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "template" or (tag == "fieldset" and ("disabled" in given or self._skipped)):
            self._skipped.append(tag)
        elif self._skipped:
            return
        elif tag == "input" and ("checked" in given or given.get("type") not in ("checkbox", "radio", "file")):
            self.fields.setdefault(given["name"], []).append(given.get("value", "on"))
        elif tag in ("select", "textarea"):
            self._open = tag, self.fields.setdefault(given["name"], [])
            self._open[1].append(None)
        elif tag == "option" and self._open and (self._open[1][-1] is None or "selected" in given):
            self._open[1][-1] = given["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self._open[1][-1] = (self._open[1][-1] or "") + data.removeprefix("\n")

    def handle_endtag(self, tag):
        if self._skipped and tag == self._skipped[-1]:
            self._skipped.pop()
        if tag in ("select", "textarea"):
            self._open = None


def send(client, path, page=None, **typed):
    typed = {name.replace("__", "."): value for name, value in typed.items()}
    return client.submit(path, Sent(page or client.open(path)).fields | typed)


def written(site, key=KEY):
    return editing.body_of(site.platform.workspace(site.environment), "experiments", key)


def run_of(site):
    return site.platform.workspace(site.environment).runs.get(KEY)


def test_a_new_experiment_holds_what_was_typed_and_no_more(site, experimenter):
    site.apply(spec())
    page = send(
        experimenter,
        "new",
        key="banner",
        hypothesis=MARKUP,
        owners="kim@example.org",
        variants__name=["plain", "red"],
        params__variant=["plain", "red"],
        params__name=["size", "size"],
        params__value=["1", "2"],
        oec="bought",
        prediction="0.5",
        guardrails__metric="failed",
        guardrails__tolerance="2",
        duration="21",
    )
    assert page.url.path.endswith("/banner/start") and "It is decided by bought" in text_of(page)
    assert_stays_text(page)
    assert written(site, "banner") == {
        "template": "ab",
        "hypothesis": MARKUP,
        "owners": [ME, "kim@example.org"],
        "variants": {"plain": 50, "red": 50},
        "control": "plain",
        "params": {"plain": {"size": 1}, "red": {"size": 2}},
        "oec": ["bought"],
        "prediction": "0.5%",
        "guardrails": {"failed": "2%"},
        "duration": "21d",
    }


def test_a_design_is_made_in_the_form(site, experimenter):
    site.apply(spec())
    typed = {"design__kind": "switchback", "design__block": "2 hours", "design__factors": "left over"}
    page = send(experimenter, "new", key="rides", oec="bought", **typed)
    assert "A switchback, in blocks of 2 hours with no washout" in text_of(page)
    assert written(site, "rides")["design"] == {"kind": "switchback", "block": "2 hours"}


def test_an_edit_keeps_the_draw(site, experimenter):
    design = {"kind": "pairs", "by": "city", "pairs": [[f"a{n}", f"b{n}"] for n in range(6)]}
    site.apply(spec(design=design))
    send(experimenter, EDIT, description="Posters")
    assert written(site)["design"] == design
    send(experimenter, EDIT, design__by="town")
    assert written(site)["design"] == design | {"by": "town"}
    send(experimenter, EDIT, design__kind="")
    assert "design" not in written(site)


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"key": KEY}, "key"),
        ({"design__kind": "switchback", "design__block": "soon"}, "design.block"),
        ({"key": "two words"}, "key"),
        ({"traffic": "300"}, "traffic"),
        ({"owners": "Kim"}, "owners"),
        ({"variants__name": ["a", "a"]}, "variants"),
        ({"variants__weight": ["50", "half"]}, "variants"),
        ({"guardrails__metric": "failed", "guardrails__tolerance": "some"}, "guardrails"),
        ({"ramp__kind": "own", "ramp__hold": "soon"}, "ramp"),
        ({"template": "safe-rollout", "oec": "bought"}, "oec"),
        ({"template": "replication"}, "template"),
    ],
)
def test_a_mistake_marks_its_field_and_keeps_the_rest(site, experimenter, typed, field):
    site.apply(spec())
    page = send(experimenter, "new", **{"key": "banner", "description": MARKUP} | typed)
    assert marked(page) == [field] and value_of(page, "description") == MARKUP
    assert_stays_text(page)
    assert list(site.platform.workspace(site.environment).project.experiments) == [KEY]


def test_the_first_metric_is_made_without_leaving_the_form(site, experimenter):
    page = send(experimenter, "new", key="banner", metric__event="it's paid", metric__name="paid", add_metric="on")
    eventually(lambda: time.sleep(0.2) or "enter your figures" in send(experimenter, "calculator", page).text)
    send(experimenter, "new", page)
    workspace = site.platform.workspace(site.environment)
    assert workspace.experiment("banner").oec == ("paid",)
    assert workspace.project.metrics["paid"].where == "event = 'it''s paid'"


ODD = {
    "variants": {"new": "30%", "old": 70},
    "oec": "bought, rate",
    "guardrails": ["views", {"failed": 0.02}],
    "prediction": -0.031,
    "traffic": 0.5,
    "alpha": 0.01,
    "blind": "yes",
    "duration": "2w",
    "overrides": {"tester": "new"},
    "targeting": {"country": ["US", "CA"]},
    "params": {"old": {"text": "1.10", "list": [1]}, "new": {"text": "true"}},
    "ramp": [{"targeting": {"staff": True}, "hold": "1h"}, {"share": 0.1}, {"share": "100%"}],
}


def test_an_edit_touches_only_what_was_edited(site, experimenter):
    site.apply(spec({"timezone": "Europe/Paris"}, **ODD))
    before = written(site)
    assert "Nothing had changed" in text_of(send(experimenter, EDIT))
    send(experimenter, EDIT, description="Shorter", ramp__share=["100%", "20", "100%"])
    ramp = [ODD["ramp"][0] | {"share": "100%"}, {"share": "20%"}, {"share": "100%"}]
    assert repr(written(site)) == repr(before | {"ramp": ramp, "description": "Shorter"})


def test_a_running_experiment_shows_what_is_frozen_and_saves_the_rest(site, experimenter):
    site.apply(spec(**ODD))
    as_a_draft = experimenter.open(EDIT)
    launch.start(site.platform, site.actor, KEY)
    page, before = experimenter.open(EDIT), written(site)
    assert not {"variants.name", "oec", "unit", "duration"} & Sent(page).fields.keys()
    refused = send(experimenter, EDIT, page, traffic="10")
    assert marked(refused) == ["traffic"] and 'name="variants.name" value="old"' in refused.text
    send(experimenter, EDIT, refused, traffic="80")
    assert written(site) == before | {"traffic": "80%"}
    conflict = send(experimenter, EDIT, as_a_draft, unit="team")
    assert marked(send(experimenter, EDIT, conflict)) == ["unit"]


def test_a_conflict_shows_their_change_and_keeps_both(site, experimenter, admin):
    site.apply(spec())
    mine = experimenter.open(EDIT)
    send(admin, EDIT, description="Theirs")
    page = send(experimenter, EDIT, mine, hypothesis="Mine")
    assert "+ description: Theirs" in text_of(page) and "hypothesis" not in written(site)
    send(experimenter, EDIT, page)
    assert written(site) == PLAN | {"description": "Theirs", "hypothesis": "Mine"}


def test_a_save_never_undoes_the_end_of_a_run(site, experimenter):
    site.apply(spec())
    launch.start(site.platform, site.actor, KEY)
    mine = experimenter.open(EDIT)
    experiments.stop(site.platform, site.actor, KEY)
    page = send(experimenter, EDIT, mine, description="Mine")
    assert "It is now stopped" in text_of(page) and "description" not in written(site)
    send(experimenter, EDIT, page)
    assert written(site)["description"] == "Mine" and run_of(site).state == "stopped"


def test_the_calculator_works_from_typed_figures(site, experimenter):
    site.apply(spec())
    form, figures = experimenter.open("new"), {"figures__baseline": "10%", "figures__daily": "1,000", "mde": "10"}
    # By the textbook 28,300 users, and daily looks cost a few per cent more: just over four weeks.
    assert re.search(r'editor-answer">5 weeks<', send(experimenter, "calculator", form, **figures).text)
    assert "9 weeks<" in send(experimenter, "calculator", form, **figures, traffic="50").text
    wrong = send(experimenter, "calculator", form, **figures | {"figures__baseline": "7"})
    assert wrong.status_code == 200 and "is not a rate" in wrong.text and "--" not in wrong.text


def test_a_failed_gate_needs_an_override_with_a_reason(site, experimenter):
    site.apply(spec(oec=[]))
    page = send(experimenter, START)
    assert "It did not start" in text_of(page) and "`" not in text_of(page) and not run_of(site)
    assert marked(send(experimenter, START, override="oec")) == ["reason"]
    page = send(experimenter, START, override="oec", reason="Only to warm the cache")
    assert "Overridden" in text_of(page) and run_of(site).is_running


def test_a_refused_restart_is_overridden_while_the_run_goes_on(site, experimenter):
    site.apply(spec(oec=[]))
    send(experimenter, START, override="oec", reason="Only to warm the cache")
    page = send(experimenter, f"experiments/{KEY}/restart", experimenter.open(f"experiments/{KEY}"), reason="Anew")
    assert "It did not start" in text_of(page) and "The present run goes on" in text_of(page)
    send(experimenter, START, override="oec", reason="Still only the cache")
    assert run_of(site).is_running and run_of(site).served.version == 2


def test_a_start_rests_on_the_plan_that_was_shown(site, experimenter):
    site.apply(spec())
    shown = experimenter.open(START)
    site.apply(spec(traffic="50%"))
    assert "Look again" in text_of(send(experimenter, START, shown)) and not run_of(site)


def test_an_approval_takes_a_second_person(site, experimenter):
    site.apply(spec(vulnerable=True))
    refused = send(experimenter, START, override="vulnerable", reason="I am sure")
    assert refused.status_code == 403 and "only oec, metrics and power" in text_of(refused)
    assert "Waiting for an approval" in text_of(send(experimenter, START))
    other = site.client("experimenter", "second@example.org")
    shown = other.open(START)
    assert send(experimenter, f"{START}/approve", shown, csrf=experimenter.csrf()).status_code == 409
    assert not run_of(site)
    assert "second@example.org approved it" in text_of(send(other, f"{START}/approve", shown))
    assert run_of(site).is_running


def test_an_export_applies_with_no_diff_and_compiles(site, viewer, tmp_path):
    templates = {"all": {"guardrails": ["failed"]}, "careful": {"extends": "ab"}, "unused": {"oec": ["other"]}}
    more = {"timezone": "Europe/Paris", "templates": templates, "metrics": METRICS | {"other": {"kind": "count"}}}
    site.apply(spec(more, **ODD, template="careful", hypothesis="yes: 007\n# Grün 🌱", description="2026-03-02"))
    text = viewer.open(f"experiments/{KEY}/twyman.yaml").text
    assert "\n  checkout:\n    variants:\n      new: 30%\n" in text and "unused" not in text and "other" not in text
    assert site.apply(text).changes == []
    (tmp_path / "twyman.yaml").write_text(text)
    assert KEY in json.loads(CliRunner().invoke(app, ["config", str(tmp_path / "twyman.yaml")]).stdout)["experiments"]


def test_an_import_shows_its_diff_and_then_applies_it(site, experimenter):
    shown = experimenter.submit("import", files={"file": ("twyman.yaml", spec(owners=[], description=MARKUP))})
    assert "experiments.checkout" in text_of(shown) and not site.platform.workspace(site.environment).bodies
    assert_stays_text(shown)
    experimenter.submit("import", text=value_of(shown, "text"), revision=value_of(shown, "revision"))
    assert written(site) == PLAN | {"description": MARKUP}

    shown = experimenter.submit("import", text=spec(description="Mine"))
    site.apply(spec(description="Theirs"))
    late = experimenter.submit("import", text=value_of(shown, "text"), revision=value_of(shown, "revision"))
    assert marked(late) == ["text"] and written(site)["description"] == "Theirs"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (spec(), "only its owners and admins"),
        ('{"flags": {"a": {}}, "templates": {"all": {"approval": false}}}', "only an admin"),
        ('{"flags": {"a": {}}, "templates": {"ab": {"alpha": 0.4}}}', "only an admin"),
        ('{"flags": {"a": {}}, "sources": {"events": {"unit": "other"}}}', "only an admin"),
        ('{"flags": {"a": {}}, "metrics": {"views": {"kind": "count"}}}', "only its owners and admins"),
        ('{"flags": {"a": {}}, "sources": {"mine": {"path": "logs.csv"}}}', "logs outside the collector"),
        (spec({"exposures": {"path": "seen.csv"}}).replace(KEY, "mine"), "logs outside the collector"),
        ("experiments:\n  a: [", "line 2"),
    ],
)
def test_an_import_has_only_its_senders_rights(site, experimenter, text, why):
    site.apply(spec({"templates": {"all": {"approval": True}}}, owners=["kim@example.org"]))
    before = site.platform.workspace(site.environment).revision
    page = experimenter.submit("import", text=text, revision=str(before))
    assert why in text_of(page) and marked(page) == ["text"]
    assert site.platform.workspace(site.environment).revision == before
