"""Versioned definitions, and the edits that are refused."""

import json
import re

import pytest

from server.support import KIM, SPEC, applied, assignments, spec
from twyman.errors import InputError
from twyman.service import apply, documents, experiments, flags, launch
from twyman.service.outside import AllowedFolders
from twyman.service.platform import Actor
from twyman.service.refusals import ConflictError
from twyman.spec.schema import json_schema

OTHER = """
sources: {warehouse: {}}
private_attributes: [nickname]
metrics: {clicks: {kind: count}}
experiments: {search: {variants: {a: 1, b: 1}, control: a, oec: [clicks]}}
"""


@pytest.fixture
def started(platform):
    applied(platform)
    launch.start(platform, KIM, "checkout")
    return platform


def test_apply_shows_a_diff_keeps_versions_and_is_idempotent(platform):
    first = applied(platform)
    again = applied(platform)
    assert {each.action for each in first.changes} == {"add"}
    assert (again.changes, again.revision) == ([], first.revision)
    [change] = applied(platform, variants={"control": 90, "green": 10}, mde="2%").changes
    assert (change.subject, change.version) == ("experiments.checkout", 2)
    assert change.lines == ["~ variants.control: 50 -> 90", "~ variants.green: 50 -> 10", "+ mde: 2%"]
    history = apply.versions(platform, "production", "experiments", "checkout")
    assert [each.body["variants"]["green"] for each in history] == [50, 10]


def test_a_dry_run_changes_nothing(platform):
    assert apply.apply(platform, KIM, spec(), dry_run=True).changes
    assert platform.workspace("production").bodies == {} and platform.audit_log("production") == []


def test_another_file_neither_removes_nor_redirects_what_is_there(started):
    done = apply.apply(started, KIM, OTHER)
    project = started.workspace("production").project
    assert "experiments.checkout" in done.kept
    assert (project.metrics["bought"].source, project.metrics["clicks"].source) == ("events", "warehouse")
    assert applied(started).changes == []
    assert started.workspace("production").configuration(public=False)["private_attributes"] == ["nickname"]


def test_pruning_spares_what_is_served_and_a_key_keeps_its_runs(started):
    with pytest.raises(ConflictError, match="twyman stop checkout"):
        apply.apply(started, KIM, OTHER, prune=True)
    experiments.stop(started, KIM, "checkout")
    removed = [each.subject for each in apply.apply(started, KIM, OTHER, prune=True).changes if each.action == "remove"]
    assert "experiments.checkout" in removed and list(started.workspace("production").project.experiments) == ["search"]
    applied(started)
    launch.restart(started, KIM, "checkout")
    assert started.workspace("production").runs["checkout"].served.version == 2


CORRUPTING = [
    {"variants": {"control": 50, "green": 25, "red": 25}},
    {"variants": {"control": 90, "green": 10}},
    {"variants": {"green": 50, "control": 50}},
    {"control": "green"},
    {"unit": "account"},
    {"layer": "home"},
    {"traffic": "50%"},
    {"targeting": {"country": ["US"]}},
    {"params": {"control": {"size": 1}}},
    {"duration": "7d"},
    {"alpha": 0.1},
    {"oec": ["views"]},
    {"guardrails": {"order_value": "50%"}},
    {"trigger": {"where": "event = 'view'"}},
    {"metrics__bought__where": "event = 'view'"},
    {"metrics__orders__window": "1d"},  # a part of a guardrail
    {"__timezone": "Europe/Paris"},
    {"sources__events__unit": "device_id"},
]


def test_edits_that_would_corrupt_a_run_are_refused_with_their_line_and_cure(started):
    for edit in CORRUPTING:
        text = spec(**edit)
        with pytest.raises(ConflictError, match="twyman restart checkout") as refusal:
            apply.apply(started, KIM, text)
        line = int(re.search(r"twyman.yaml, line (\d+)", str(refusal.value))[1])
        assert f'"{next(iter(edit)).split("__")[-1]}"' in text.splitlines()[line - 1], edit


def test_harmless_edits_move_nobody(started):
    before = assignments(started)
    edits = {"description": "Green", "diagnostics": ["views"], "segments": ["country"], "overrides": {"qa": "green"}}
    assert applied(started, **edits, duration="2w", metrics__views__cap=5, metrics__bought__description="Any").changes
    assert assignments(started) == before


def test_a_stopped_experiment_may_be_edited_and_a_shipped_one_keeps_its_winner(started):
    experiments.ship(started, KIM, "checkout")
    with pytest.raises(ConflictError, match="'green' has been shipped"):
        applied(started, variants={"control": 1, "red": 1})
    experiments.stop(started, KIM, "checkout")
    assert "keeps the definitions that it ran with" in applied(started, variants={"control": 1, "red": 1}).notes[0]


def test_a_stale_edit_is_a_conflict_and_no_edit_undoes_a_stop_or_a_switch(started):
    seen = started.workspace("production").revision
    experiments.stop(started, KIM, "checkout")
    flags.switch(started, KIM, "dark", on=False)
    with pytest.raises(ConflictError, match="changed at revision"):
        apply.apply(started, KIM, spec(description="New"), revision=seen)
    with pytest.raises(ConflictError, match="changed at revision"):
        launch.restart(started, KIM, "checkout", revision=seen)
    assert apply.apply(started, KIM, spec(metrics__views__cap=5), revision=seen).changes
    applied(started, description="New", flags__dark__description="New")
    config = started.workspace("production").configuration(public=False)
    assert (config["experiments"]["checkout"]["state"], config["flags"]["dark"]["state"]) == ("stopped", "disabled")


def test_environments_share_nothing(started):
    before, staging = assignments(started), Actor("kim", "staging")
    applied(started, staging, variants={"control": 1, "red": 9})
    launch.start(started, staging, "checkout")
    experiments.stop(started, staging, "checkout")
    assert assignments(started) == before


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"oec": ["bougth"]}, r"line \d+, experiments.checkout.oec\[0\]: .*Did you mean 'bought'"),
        ({"metrics__bought__where": "event = 'purchase"}, r"line 5, metrics.bought.where: .*not a SQL expression"),
        ({"metrics__revenue__value": "sum(value)"}, "is not allowed"),
        ({"experiments__a/b": SPEC["experiments"]["checkout"]}, "a key is up to 200 letters"),
        ({"experiments__Checkout": SPEC["experiments"]["checkout"]}, "has this key already"),
        ({"exposures__path": "logs.csv"}, r"line \d+, exposures.path: .*--allow-folder"),
    ],
)
def test_a_bad_spec_is_refused(platform, edit, message):
    with pytest.raises(InputError, match=message):
        applied(platform, **edit)


@pytest.fixture
def allowed(tmp_path):
    for name in ("logs/day", "logs/data", "logs-private"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "logs-private/pay.csv").touch()
    (tmp_path / "logs/day/a.csv").touch()
    return AllowedFolders((tmp_path / "logs",), (tmp_path / "logs/data",))


def test_every_key_that_holds_a_path_is_checked(platform, allowed, tmp_path):
    platform.allowed = allowed
    keys = ["__history", "exposures__path", "sources__events__path", "identities__path", "drops__path"]
    for key in [*keys, "metrics__orders__record__path"]:
        assert apply.apply(platform, KIM, spec(**{key: "day"}), folder=str(tmp_path / "logs"), dry_run=True).changes
        with pytest.raises(InputError, match="outside the folders"):
            apply.apply(platform, KIM, spec(**{key: "../logs-private"}), folder=str(tmp_path / "logs"))


def test_the_spec_has_no_path_under_another_name():
    schema = json_schema()
    fields = [pair for model in [schema, *schema["$defs"].values()] for pair in model.get("properties", {}).items()]
    named = {name for name, field in fields if re.search(r"relative to|\bglob\b", json.dumps(field))}
    assert named == set(documents.PATH_KEYS)


@pytest.mark.parametrize("written", ["../*/pay.csv", "../logs*", "*/../../logs-private", "data", "~"])
def test_a_path_may_not_leave_the_allowed_folders(allowed, written):
    with pytest.raises(InputError):
        allowed.absolute(written, None)


@pytest.mark.parametrize("written", ["day", "da[y]/*.csv", "day/**"])
def test_a_link_that_appears_later_is_noticed(allowed, tmp_path, written):
    pattern = allowed.absolute(written, None)
    allowed.check_files(pattern)
    (tmp_path / "logs/day/b.csv").symlink_to(tmp_path / "logs-private/pay.csv")
    with pytest.raises(InputError, match="outside the folders"):
        allowed.check_files(pattern)


def test_a_wildcard_does_not_reach_the_servers_own_data(allowed):
    with pytest.raises(InputError, match="own data"):
        allowed.check_files(allowed.absolute("*", None))
