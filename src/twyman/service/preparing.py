"""The slow part of a start: gates on past events, webhooks, and the salt. Each result is stored as it comes."""

import logging
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from twyman.analysis.salt import search
from twyman.errors import InputError
from twyman.lifecycle.gates import NO_HISTORY, ON_HISTORY, Gate
from twyman.lifecycle.launch import Launch
from twyman.service import documents, past, settling, templates, webhooks
from twyman.service.platform import Actor, Change
from twyman.service.workspace import Workspace
from twyman.store import launches
from twyman.store.database import OUTAGES

if TYPE_CHECKING:
    from twyman.service.installation import Installation

AT_ONCE = 4
_GLANCE_SECONDS = 0.5

Update = Callable[[Launch], Launch]

logger = logging.getLogger(__name__)


class _UnwantedError(Exception):
    """The request has ended, or the server is stopping and will take it up again."""


def proceed(installation: "Installation") -> None:
    """Returns when no work is left. It takes new requests on meanwhile, so that none waits for a slow one."""
    taken: dict[tuple[str, str], Future[bool]] = {}
    with ThreadPoolExecutor(AT_ONCE, "launch") as pool:
        while True:
            # One that has come to rest may be due again, once it is approved.
            taken = {each: work for each, work in taken.items() if not (work.done() and work.result())}
            with installation.platform.database.reading() as connection:
                due = [each for each in launches.working(connection) if each not in taken]
            taken |= {each: pool.submit(_Preparation(installation, *each).run) for each in due}
            if not (busy := [each for each in taken.values() if not each.done()]):
                return
            wait(busy, _GLANCE_SECONDS, FIRST_COMPLETED)


class _Preparation:
    def __init__(self, installation: "Installation", environment: str, id: str) -> None:
        self._installation, self._platform = installation, installation.platform
        self._environment, self._id = environment, id

    def run(self) -> bool:
        """Whether it came to rest."""
        with suppress(_UnwantedError, *OUTAGES):  # after an outage, the next pass takes it up again
            try:
                launch = self._store(lambda same: same)  # which drops it if it has gone stale
                while launch.state == "working":
                    launch = self._store(self._step(launch))
            except (_UnwantedError, *OUTAGES):
                raise
            except Exception:
                self._require_open()
                logger.exception("A start in %s could not be prepared.", self._environment)
                why = "Something went wrong on the server, so nothing was started. Its log says more."
                self._write(lambda change, launch: settling.end(change, launch, "refused", why))
            return True
        return False

    def _step(self, launch: Launch) -> Update:
        workspace = templates.as_of_today(self._platform.workspace(self._environment), launch.experiment)
        if "metrics" in launch.pending:
            found = self._judge(workspace, launch.experiment)
            why = "There is under a week of events." if found[0].message == NO_HISTORY else ""
            return lambda each: replace(each.with_gates(*found), unbalanced=each.unbalanced or why)
        if launch.pending:
            answer = self._ask(workspace, launch, launch.pending[0])
            return lambda each: each.with_gates(answer)
        key, now = launch.experiment, self._platform.clock()
        try:
            split = settling.final_split(workspace, key)
            balance = self._on_logs(
                workspace, key, partial(past.balance, key, now, split, search.candidates(search.SALTS))
            )
        except InputError as error:
            return partial(replace, unbalanced=str(error))
        return partial(replace, balance=balance, balanced_for=repr(split))

    def _judge(self, workspace: Workspace, key: str) -> list[Gate]:
        try:
            found: list[Gate] = self._on_logs(workspace, key, partial(past.judge, key, self._platform.clock()))
        except InputError as error:
            metrics, power = ON_HISTORY
            why = str(error).removeprefix("spec, ")
            return [Gate(metrics, "failed", why), Gate(power, "skipped", "It needs metrics that work.")]
        return found

    def _ask(self, workspace: Workspace, launch: Launch, name: str) -> Gate:
        if (hook := self._platform.operator.gates.get(name)) is None:
            return webhooks.unknown(name)
        self._progress(f"Asking the webhook {name}")
        item = "experiments", launch.experiment
        definition = documents.meant(item, workspace.bodies[item])
        question = {
            "id": launch.id,
            "environment": self._environment,
            "experiment": launch.experiment,
            "run": launch.run,
            "check_only": launch.is_check,
            "requested_by": launch.actor,
            # Testers' ids are people's.
            "definition": documents.without(definition, "overrides") | {"template": definition["template"]["name"]},
        }
        return webhooks.ask(name, hook, question, self._platform.clock())

    def _on_logs(self, workspace: Workspace, key: str, work: Callable[..., Any]) -> Any:
        self._progress("Reading past events")
        document = past.document_of(workspace.bodies, key, self._platform.clock())
        try:
            return self._installation.reports.with_logs(self._environment, document, key, work, self._progress)
        except InputError:
            self._require_open()
            raise

    def _progress(self, text: str) -> None:
        with self._platform.database.writing() as connection:
            if not launches.set_progress(connection, self._id, text):
                raise _UnwantedError

    def _require_open(self) -> None:
        try:
            self._installation.workers.require_open()
        except InputError:
            raise _UnwantedError from None

    def _store(self, update: Update) -> Launch:
        return self._write(lambda change, launch: settling.settle(change, update(launch)))

    def _write(self, move: Callable[[Change, Launch], Launch]) -> Launch:
        """In the name of whoever asked."""
        with self._platform.database.reading() as connection:
            asked = launches.get(connection, self._environment, self._id)
        if asked is None:
            raise _UnwantedError

        def moved(change: Change) -> Launch:
            launch = launches.get(change.connection, self._environment, self._id)
            if launch is None or launch.state != "working":
                raise _UnwantedError
            launch = move(change, launch)
            if launch.outcome and not launch.is_check:
                settling.tell(change, launch, "block", f"{launch.experiment} did not start", launch.outcome)
            return launch

        return settling.transact(self._platform, Actor(asked.actor, self._environment), asked.reason, moved)
