"""One experiment: its states, its actions, its timeline and its exports."""

import csv
import json
import re
from html import unescape

import pytest

from twyman.service import experiments, launch, programme, scorecards, timeline
from twyman.service.outside import AllowedFolders
from web.experimenting import OWNER, Trial, in_process, settled
from web.hosting import MARKUP, assert_stays_text, marked, text_of, value_of

__all__ = ["in_process"]

PAGE = "experiments/checkout"


@pytest.fixture
def owner(site):
    return site.client("experimenter", OWNER)


def act(client, action, **fields):
    revision = value_of(client.open(PAGE), "revision")
    return client.submit(f"{PAGE}/{action}", {"revision": revision, "reason": f"To {action}"} | fields)


def state(response):
    return re.search(r"</h1><span[^>]*><svg.*?</svg>([^<]*)", response.text)[1]


def offered(response):
    return re.findall(r'data-open="do-(\w+)"', response.text)


def audited(site):
    return [(each.action, each.reason) for each in site.platform.audit_log(site.environment, "experiments.checkout")]


def test_a_draft_leads_to_the_editor_and_the_gates(site, owner, viewer):
    Trial(site)
    page = owner.open(PAGE)
    assert state(page) == "Draft" and not offered(page)
    assert "checkout/edit" in page.text and "checkout/start" in page.text
    assert "checkout/edit" not in viewer.open(PAGE).text
    assert "checkout/twyman.yaml" in viewer.open(f"{PAGE}/plan").text
    assert viewer.open("experiments/nothing").status_code == viewer.open(f"{PAGE}/export").status_code == 404


def test_an_owner_takes_it_through_every_state(site, owner, experimenter):
    Trial(site, ramp=[{"requests": "10%", "hold": "1h"}, {"share": "20%", "hold": "1d"}, {"share": "100%"}]).start()
    page = owner.open(PAGE)
    assert state(page) == "Warming up" and "The ramp waits for its hold to pass" in text_of(page)
    assert not offered(experimenter.open(PAGE))
    steps = [
        ("share", {"share": "20"}, "Ramping"),
        ("pause", {}, "Paused"),
        ("resume", {}, "Ramping"),
        ("share", {"share": "100%"}, "Running"),
        ("stop", {}, "Stopped"),
        ("restart", {}, "Warming up"),
        ("ship", {"variant": "green"}, "Shipped"),
    ]
    for action, fields, expected in steps:
        assert action in offered(page)
        page = act(owner, action, **fields)
        assert state(page) == expected and audited(site)[0] == (action, f"To {action}")
        assert "`twyman" not in text_of(page) + text_of(owner.open(f"{PAGE}/plan"))
    assert "an independent rerun of run 2" in text_of(act(owner, "replicate"))


def test_a_refusal_keeps_what_was_typed_and_does_nothing(site, owner):
    Trial(site, ramp=[{"share": "50%", "hold": "1d"}, {"share": "100%"}]).start()
    before = audited(site)
    assert marked(act(owner, "stop", reason=" ")) == ["reason"]
    again = act(owner, "share", share="250%")
    assert (marked(again), value_of(again, "share"), value_of(again, "reason")) == (["share"], "250%", "To share")
    assert "Use “Stop”" in text_of(act(owner, "share", share="10%"))
    assert "Look again" in text_of(act(owner, "stop", revision=""))
    assert audited(site) == before


def test_a_page_from_before_an_abort_cannot_ship(site, owner):
    trial = Trial(site).start()
    seen = value_of(owner.open(PAGE), "revision")
    trial.visit(800, green={"error": 0.4}).watch()
    assert "It is now Aborted" in text_of(act(owner, "ship", revision=seen))
    assert "tick the override" in text_of(act(owner, "ship"))
    assert state(act(owner, "ship", override="on")) == "Shipped"


def test_notes_and_the_decision_join_the_timeline(site, owner, experimenter, viewer):
    Trial(site).start()
    assert marked(experimenter.submit(f"{PAGE}/note", note=" ")) == ["note"]
    assert_stays_text(experimenter.submit(f"{PAGE}/note", note=MARKUP))
    mistaken = act(owner, "decide", learned="Green is not the reason.")
    assert marked(mistaken) == ["choice"] and "Green is not the reason." in mistaken.text
    act(owner, "decide", choice="drop", learned=MARKUP)
    page = viewer.open(f"{PAGE}/timeline")
    assert_stays_text(page)
    assert re.search(
        r"Decision: Do not ship it.*Note by experimenter.*Started.*Gate “Deciding metric”: passed", text_of(page)
    )


def test_the_scorecard_says_its_age_and_is_refreshed(new_site):
    site = new_site
    site.enter("production")
    trial, owner = Trial(site).start().visit(200).analyse(), site.client("experimenter", OWNER)
    site.clock.advance(hours=3)
    page = owner.open(PAGE)
    poll = unescape(re.search(r'id="results"[^>]* data-refresh="([^"]*)"', page.text)[1])
    assert "Scorecard 3 hours ago" in text_of(page) and owner.get(poll).status_code == 204
    Trial(site, diagnostics=["revenue"])
    assert "Out of date" in text_of(owner.open(PAGE))
    assert "Refreshing" in text_of(owner.submit(f"{PAGE}/refresh"))
    site.here.scheduler.refresher.refresh_next("daily")
    assert "Scorecard just now Refresh" in text_of(owner.open(PAGE)) and "revenue" in owner.get(poll).text

    site.clock.advance(hours=2)
    trial.visit(100)
    site.here.scheduler.refresher.refresh_next("hourly")
    assert "revenue" in owner.open(PAGE).text and "have newer figures" in text_of(owner.open(PAGE))
    assert "It has no diagnostics" in text_of(owner.open(PAGE, newest=1))


def test_an_earlier_run_keeps_its_scorecard(site, viewer):
    Trial(site).start().visit(200).analyse()
    launch.restart(site.platform, site.actor, "checkout")
    assert "No results yet" in text_of(viewer.open(PAGE)) and "?run=1" in viewer.open(f"{PAGE}/plan").text
    assert re.search(r"earlier run.*Continue.*bought", text_of(viewer.open(PAGE, run=1)))
    assert "experiment-histogram" in settled(viewer, viewer.open(f"{PAGE}/metric", name="bought", run=1)).text
    assert sum(viewer.open(f"{PAGE}/export", format="json", run=1).json()["units"].values()) == 200
    assert viewer.open(PAGE, run=3).status_code == 404


def test_markup_and_formulas_stay_text(site, viewer):
    plan = {"variants": {"control": 1, MARKUP: 1}, "segments": ["country"], "description": MARKUP}
    trial = Trial(site, metrics={MARKUP: {"kind": "count"}}, diagnostics=[MARKUP], **plan).start()
    trial.visit(150, country=MARKUP).visit(150, country="=1+1").analyse()
    experiments.pause(site.platform, site.actor, "checkout", reason=MARKUP)
    metric = viewer.open(f"{PAGE}/metric", name=MARKUP)
    pages = [site.client("admin").open(PAGE + part) for part in ("", "/timeline", "/plan", "/export")]
    for page in (*pages, metric, settled(viewer, metric)):
        assert_stays_text(page)
    exported = viewer.open(f"{PAGE}/export", format="csv")
    assert "attachment" in exported.headers["content-disposition"]
    assert "'=1+1" in {row["segment_value"] for row in csv.DictReader(exported.text.splitlines())}
    assert viewer.open(f"{PAGE}/export", format="xls").status_code == 400


def assert_hidden(client):
    page = client.open(PAGE)
    assert "The results are hidden" in text_of(page)
    for each in (page, client.open(f"{PAGE}/results"), client.open(f"{PAGE}/export", format="html")):
        assert each.status_code == 200 and 'class="metric' not in each.text
    assert client.open(f"{PAGE}/metric", name="bought").status_code == 404
    report = json.loads(client.open(f"{PAGE}/export", format="json").text)
    assert report["results"] == report["trails"] == []
    assert len(client.open(f"{PAGE}/export", format="csv").text.splitlines()) == 1


@pytest.mark.parametrize(("plan", "lose"), [({"blind": True}, 0), ({}, 0.5)])
def test_hidden_results_are_revealed_only_to_an_owner_who_says_why(site, owner, experimenter, admin, plan, lose):
    Trial(site, **plan).start().visit(900, lose=lose).analyse()
    assert_hidden(admin)
    assert experimenter.submit(f"{PAGE}/reveal", reason="Curious").status_code == 403
    assert marked(owner.submit(f"{PAGE}/reveal")) == ["reason"] and audited(site)[0][0] != "reveal"

    asked = owner.submit(f"{PAGE}/reveal", reason="To find the fault")
    settled(owner, asked)
    page = owner.get(asked.url)
    job = page.url.params["job"]
    assert 'class="metric' in page.text and audited(site)[0] == ("reveal", "To find the fault")
    assert "experiment-histogram" in settled(owner, owner.open(f"{PAGE}/metric", name="bought", job=job)).text
    assert owner.open(f"{PAGE}/export", format="json", job=job).json()["results"]
    assert (admin.open(PAGE, job=job).status_code, experimenter.open(PAGE, job=job).status_code) == (404, 403)
    assert_hidden(owner)


def test_a_mismatch_hides_stored_results_from_the_moment_of_its_abort(site, viewer):
    trial = Trial(site).start().visit(300).analyse()
    assert 'class="metric' in viewer.open(PAGE).text
    trial.visit(1500, lose=0.6)
    site.clock.advance(hours=1)
    trial.watch()
    assert state(viewer.open(PAGE)) == "Aborted" and trial.card.blocked and not trial.card.results
    assert programme.basis(site.platform, site.environment).invalid == ("checkout",)
    assert not scorecards.looks(site.platform, site.environment, "checkout").looks
    assert_hidden(viewer)
    assert "Blocked Invalid" in text_of(viewer.open("experiments"))


def test_a_block_hides_the_figures_that_the_timeline_had(site, viewer):
    trial = Trial(site, responses={"mismatch": "alert"}).start().days(8, 200, green={"purchase": 0.35}).analyse()
    site.here.scheduler.autopilot.steer()
    [told] = [
        each.text for each in timeline.timeline(site.platform, site.environment, "checkout") if "rose" in each.text
    ]
    lift = re.search(r"rose [\d.]+%", told)[0]
    assert lift in text_of(viewer.open(f"{PAGE}/timeline"))
    trial.visit(2000, lose=0.6).analyse()
    assert all(lift not in text_of(viewer.open(PAGE + part)) for part in ("", "/timeline", "/plan"))
    assert lift not in text_of(viewer.open("alerts"))
    assert lift not in repr(timeline.timeline(site.platform, site.environment, "checkout"))


def test_an_experiment_that_was_assigned_elsewhere_is_analysed_without_a_start(site, admin, tmp_path, monkeypatch):
    monkeypatch.setattr(site.platform, "allowed", AllowedFolders((tmp_path,), ()))
    log = tmp_path / "log.csv"
    rows = [f"{n},{('control', 'green')[n % 2]},2025-01-0{1 + n % 3},{n % 7}" for n in range(300)]
    log.write_text("\n".join(["user_id,variant,timestamp,value", *rows]))
    plan = {"variants": {"control": 1, "green": 1}, "control": "control", "oec": ["spent"]}
    logs = {"exposures": {"path": str(log)}, "sources": {"events": {"path": str(log)}}}
    site.apply(
        json.dumps(logs | {"metrics": {"spent": {"kind": "sum", "value": "value"}}, "experiments": {"checkout": plan}})
    )
    assert "Analyse its own logs" in text_of(admin.open(PAGE))
    assert "Refreshing" in text_of(admin.submit(f"{PAGE}/refresh"))
    site.here.reports.report(site.actor, "checkout")
    assert re.search(r"Assigned elsewhere Units 300.*spent", text_of(admin.open(PAGE)))
    assert "experiment-histogram" in settled(admin, admin.open(f"{PAGE}/metric", name="spent")).text
