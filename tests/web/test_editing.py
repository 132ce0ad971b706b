"""Saving one definition, who may, and work in the background."""

import json
import threading
from contextlib import closing
from functools import partial

import pytest

from server.running import eventually
from server.support import Clock, spec
from twyman.errors import InputError
from twyman.service import editing, jobs
from twyman.service.fleet import Fleet
from twyman.service.mistakes import FieldError
from twyman.service.permissions import ForbiddenError
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import BusyError, NotFoundError
from twyman.store.database import Database
from twyman.store.people import Person

CHECKOUT = ("experiments", "checkout")


def save(site, item, role="admin", email="kim@example.org", **keys):
    workspace = site.platform.workspace(site.environment)
    exists = item in workspace.bodies
    body = (editing.body_of(workspace, *item) if exists else {}) | keys
    person, revision = Person(email, "", role, True, None), workspace.changed_at(*item) if exists else None
    return editing.save(site.platform, person, site.environment, item, body, revision=revision)


def test_only_the_one_definition_changes_and_it_keeps_its_files_settings(site):
    site.apply(spec(__timezone="Europe/Paris", __private_attributes=["phone"], sources__events__unit="account_id"))
    site.apply(json.dumps({"sources": {"events": {"unit": "account_id"}}, "flags": {"other": {}}}))
    for item, keys, line in [
        (CHECKOUT, {"description": "Grün 🌱"}, "+ description: Grün 🌱"),
        (("flags", "dark"), {"share": "5%"}, "+ share: 5%"),
        (("flags", "new"), {"share": "5%"}, "+ share: 5%"),
        (("metrics", "views"), {"where": "event = 'see'"}, "~ where: event = 'view' -> event = 'see'"),
    ]:
        assert [(each.subject, each.lines) for each in save(site, item, **keys).changes] == [(".".join(item), [line])]


def test_a_flag_can_join_a_holdout(site):
    site.apply(spec(__timezone="Europe/Paris"))
    assert [each.subject for each in save(site, ("flags", "dark"), holdout="checkout").changes] == ["flags.dark"]


def test_each_problem_names_its_field(site):
    site.apply(spec())
    with pytest.raises(FieldError) as refusal:
        save(site, CHECKOUT, traffic="300%", ramp=[{"hold": "soon"}])
    assert set(refusal.value.fields) == {"traffic", "ramp[0].hold"}
    with pytest.raises(FieldError) as refusal:
        save(site, ("flags", "Checkout"))
    assert set(refusal.value.fields) == {"key"}


def test_only_owners_and_admins_save_an_experiment(site):
    site.apply(spec(owners=["Kim@Example.org"]))
    for role, email in [("viewer", "kim@example.org"), ("experimenter", "sam@example.org")]:
        with pytest.raises(ForbiddenError):
            save(site, CHECKOUT, role, email, owners=[email])
    assert save(site, CHECKOUT, "experimenter", description="a").changes
    assert save(site, CHECKOUT, "admin", "sam@example.org", description="b").changes


def test_only_owners_and_admins_save_a_metric(site):
    item = "metrics", "visits"
    save(site, item, kind="count", owners=["kim@example.org"])
    with pytest.raises(ForbiddenError, match="a metric's owners"):
        save(site, item, "experimenter", "sam@example.org", owners=["sam@example.org"])
    assert save(site, item, "experimenter", description="a").changes


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(tmp_path, clock):
    with closing(Database.in_file(tmp_path / "twyman.db")) as database:
        yield jobs.Jobs(Platform(database, clock=clock), Fleet(database))


def test_cached_work_does_not_push_out_what_a_person_asked_for(board):
    kim, started = Actor("kim", "production"), []
    for identity in (None, *range(jobs.MOST_KEPT_EACH + 1)):
        started.append(board.start(kim, "", bool, identity=identity))
        eventually(lambda: board.get(kim, started[-1].id).is_over)
    assert board.get(kim, started[0].id)
    with pytest.raises(NotFoundError):
        board.get(kim, started[1].id)


def test_jobs_are_bounded_private_and_forgotten(board, clock):
    gate, kim = threading.Event(), Actor("kim", "production")
    started = [board.start(kim, "", lambda _: gate.wait(), identity=(n,)) for n in range(jobs.MOST_UNFINISHED_EACH)]
    assert board.start(kim, "", print, identity=(0,)).id == started[0].id
    with pytest.raises(BusyError):
        board.start(kim, "", print)
    eventually(lambda: [board.get(kim, job.id).state for job in started].count("running") == jobs.AT_ONCE)
    for other in (Actor("sam", "production"), Actor("kim", "staging")):
        with pytest.raises(NotFoundError):
            board.get(other, started[0].id)
    gate.set()
    eventually(lambda: all(board.get(kim, job.id).is_over for job in started))
    assert board.get(kim, started[0].id).result is True
    clock.advance(hours=3)
    with pytest.raises(NotFoundError):
        board.get(kim, started[0].id)


def test_a_job_shows_a_refusal_and_hides_a_crash(board):
    def fail(kind, _):
        raise kind("a secret")

    kim = Actor("kim", "x")
    started = [board.start(kim, "", partial(fail, kind)) for kind in (InputError, KeyError)]
    eventually(lambda: all(board.get(kim, job.id).state == "failed" for job in started))
    refused, crashed = (board.get(kim, job.id) for job in started)
    assert refused.error == "a secret" and "secret" not in crashed.error


def test_an_experiment_is_saved_without_what_its_template_brings(site):
    assert save(site, ("experiments", "first"), variants={"a": 1, "b": 1}, control="a").changes
    site.apply(spec(template="careful", templates__careful={"certify": True}))
    assert [each.lines for each in save(site, CHECKOUT, description="x").changes] == [["+ description: x"]]
    workspace = site.platform.workspace(site.environment)
    assert workspace.experiment("checkout").certify and "certify" not in editing.body_of(workspace, *CHECKOUT)
