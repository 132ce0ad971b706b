import json
from dataclasses import replace
from datetime import timedelta

import pytest

from launch.support import KIM, applied, document
from twyman.errors import InputError
from twyman.service import apply, documents, experiments, launch
from twyman.service.refusals import ConflictError
from twyman.service.run_spec import run_spec
from twyman.spec.load import from_mapping, load
from twyman.spec.templates import BUILT_IN

TEAM = {
    "all": {"guardrails": {"errors": "5%"}, "diagnostics": "orders"},
    "careful": {"extends": "ab", "certify": True, "guardrails": ["revenue"], "responses": {"loss": "hold"}},
}


def plan(templates=TEAM, **keys):
    return from_mapping(document({"sources": {"events": {}}, "templates": templates}, **keys)).experiment(None)[1]


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_template_gives_a_plan_in_whole_weeks(name):
    keys = {"replication": {"replicates": "earlier"}, "safe-rollout": {"oec": None}}.get(name, {})
    found = plan(template=name, **keys)
    assert found.template == name and found.duration % timedelta(weeks=1) == timedelta(0)
    assert found.guardrails == {"errors": 0.05} and bool(found.ramp) == (name not in ("aa", "holdout"))


def test_an_experiment_adds_to_its_template_and_cannot_drop_from_it():
    found = plan(template="careful", guardrails=["errors", "bought"], diagnostics=[], certify=False, duration="7d")
    assert found.guardrails == {"errors": 0.05, "bought": None, "revenue": None}
    assert (found.diagnostics, found.certify, found.planned_days) == (("orders",), True, 7)
    assert (found.responses.loss, found.responses.harm, found.ramp[0].share) == ("hold", "abort", 0.01)


def test_without_a_template_there_are_the_standard_metrics_and_no_ramp():
    assert (plan().guardrails, plan().ramp, plan().template) == ({"errors": 0.05}, (), None)


def test_what_contradicts_a_template_takes_its_place():
    assert plan(template="ab", open_ended=True).duration is None
    rollout = plan({"all": {"oec": "views", "certify": True}}, template="safe-rollout", oec=None)
    assert (rollout.oec, rollout.certify, rollout.rollout) == ((), False, True)


@pytest.mark.parametrize(
    ("template", "experiment", "expected"),
    [
        ("extends: ab", "template: mien", r"line 9, experiments.e.template: .*Did you mean 'mine'"),
        ("extends: mine", "template: mine", r"line 4, templates.mine.extends: this leads back"),
        ("guardrails: [veiws]", "template: mine", r"^[^\n]*line 4, templates.mine.guardrails.veiws: .*'views'\?$"),
        ("duration: soon", "template: mine", r"line 4, templates.mine.duration"),
        ("ramp: [{share: 9%}, {share: 1%}]", "template: mine", r"line 4, templates.mine.ramp\[1\].share: for e,"),
        ("diagnostics: [views]", "diagnostics: [x]\n    template: mine", r"line 9, experiments.e.diagnostics\[0\]"),
        ("guardrails: [views]", "guardrails: {views: 2}\n    template: mine", r"line 9, experiments.e.guardrails"),
        ("gates: ['https://x/y']", "template: mine", r"line 4, .*operator.yaml"),
        ("extends: replication", "template: mine", r"line 9, .*Add `replicates"),
        ("extends: safe-rollout", "oec: views\n    template: mine", r"line 9, .*nothing to win"),
        ("extends: ab", "template: [ab]", r"line 9, experiments.e.template"),
    ],
)
def test_an_error_names_the_line_that_is_at_fault(tmp_path, template, experiment, expected):
    (path := tmp_path / "twyman.yaml").write_text(
        f"metrics: {{views: {{kind: count}}}}\ntemplates:\n  mine:\n    {template}\nexperiments:\n  e:\n"
        f"    variants: {{control: 1, b: 1}}\n    control: control\n    {experiment}\nsources: {{events: {{}}}}\n"
    )
    with pytest.raises(InputError, match=expected):
        load(path)


def test_the_server_sees_what_a_file_does(platform):
    applied(platform, {"templates": TEAM}, template="careful")
    assert platform.workspace("production").experiment("checkout") == plan(template="careful")


def test_editing_a_template_reaches_a_run_only_at_its_restart(platform):
    applied(platform, {"templates": TEAM}, template="careful")
    launch.start(platform, KIM, "checkout")
    before = platform.workspace("production")
    edited = {"all": {"guardrails": {"bought": "1%"}, "quality": "orders"}, "careful": {"ramp": [{"share": "50%"}]}}
    assert "keeps the template" in applied(platform, {"templates": edited}, template="careful").notes[0]

    after = platform.workspace("production")
    assert after.experiment("checkout") == before.experiment("checkout")
    assert after.configuration(public=False) == before.configuration(public=False)
    analysed = documents.validated(run_spec(after, "checkout", after.runs["checkout"])).project.experiments["checkout"]
    assert (list(analysed.guardrails), analysed.quality) == (["revenue", "errors"], ())

    launch.restart(platform, KIM, "checkout")
    restarted = platform.workspace("production")
    assert restarted.experiment("checkout").guardrails == {"bought": 0.01}
    assert restarted.runs["checkout"].served.share == 0.5
    assert not applied(platform, {"templates": edited}, template="careful").changes


def test_the_standard_metrics_reach_another_files_draft(platform):
    applied(platform)
    other = document({"templates": {"all": TEAM["all"]}}) | {"experiments": {}, "flags": {"dark": {}}}
    apply.apply(platform, KIM, json.dumps(other))
    assert platform.workspace("production").experiment("checkout").guardrails == {"errors": 0.05}
    with pytest.raises(InputError, match="takes a template's name"):
        applied(platform, template={"name": "ab"})


@pytest.mark.parametrize(
    "edit",
    [
        {"template": "abn"},
        {"hypothesis": "Else"},
        {"prediction": "9%"},
        {"certify": True},
        {"responses": {"harm": "alert"}},
    ],
    ids=str,
)
def test_the_plan_freezes_and_its_owners_do_not(platform, edit):
    keys = {"template": "ab", "hypothesis": "Green is easier to find", "prediction": "2%"}
    applied(platform, **keys)
    launch.start(platform, KIM, "checkout")
    applied(platform, **keys, owners="lee@example.org")
    with pytest.raises(ConflictError, match=f"checkout.{next(iter(edit))}"):
        applied(platform, **keys | edit)


def test_a_rerun_has_the_plan_that_ran_and_a_split_of_its_own(platform):
    applied(platform, {"templates": TEAM}, template="careful", mde="3%")
    launch.start(platform, KIM, "checkout")
    experiments.stop(platform, KIM, "checkout")
    first = platform.workspace("production").runs["checkout"]
    applied(platform, {"templates": TEAM}, template="careful", mde="9%")
    with pytest.raises(ConflictError, match=r"checkout\.mde has changed"):
        launch.replicate(platform, KIM, "checkout")
    applied(platform, {"templates": TEAM}, template="careful", mde="3%")
    assert launch.replicate(platform, KIM, "checkout") == "checkout"
    second = platform.workspace("production").runs["checkout"]
    assert (second.is_running, second.course.replicates, second.definition) == (True, 1, first.definition)
    assert second.served.salt != first.served.salt


def test_nobody_gets_round_an_approval(platform):
    applied(platform, approval=True, vulnerable=True)
    for gate in ("approval", "vulnerable"):
        with pytest.raises(InputError, match="twyman approve"):
            launch.start(platform, KIM, "checkout", override=[gate], reason="In a hurry")
    lee = replace(KIM, name="lee")
    launch.approve(platform, lee, "checkout")
    launch.start(platform, KIM, "checkout")
    experiments.stop(platform, KIM, "checkout")
    with pytest.raises(ConflictError, match="twyman approve"):
        launch.replicate(platform, KIM, "checkout")
    launch.approve(platform, lee, "checkout")
    launch.replicate(platform, KIM, "checkout")
    assert platform.workspace("production").runs["checkout"].is_running
