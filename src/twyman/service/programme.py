"""What an environment's experiments add up to: `twyman history` over its stored scorecards, with what people wrote."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

import msgspec

from twyman.analysis.history.archive import Archive
from twyman.analysis.history.lessons import Lessons
from twyman.analysis.history.past import Past
from twyman.analysis.history.review import Entry, Review
from twyman.service import decisions, scorecards
from twyman.service.decisions import Decision
from twyman.service.installation import Installation
from twyman.service.packing import from_numpy
from twyman.service.platform import Platform
from twyman.service.workers import Progress
from twyman.service.workspace import Workspace
from twyman.store import audit, memos
from twyman.store import programme as store
from twyman.store import scorecards as stored
from twyman.store.runs import Run
from twyman.store.scorecards import Place

_TOPIC, _NAME = "programme", "review"
_ENDINGS = {"shipped": "ship", "stopped": "stop", "aborted": "abort"}  # a run's state, and the action that gave it
_PROGRESS_EVERY = 100


@dataclass(frozen=True)
class Basis:
    """The scorecards that a review rests on. The others change by the hour, and would be left out anyway."""

    environment: str
    read: dict[Place, datetime]
    invalid: tuple[str, ...]
    running: tuple[str, ...]

    @property
    def identity(self) -> str:
        read = sorted((place.experiment, place.run, time.timestamp()) for place, time in self.read.items())
        return hashlib.sha256(repr(read).encode()).hexdigest()


@dataclass(frozen=True)
class Lesson:
    key: str
    ended_at: datetime  # or when it was last analysed
    hypothesis: str | None
    owners: tuple[str, ...]
    results: list[Entry]
    run: Run | None
    ending: audit.Entry | None  # who shipped, stopped or aborted the run, and why
    decision: Decision | None
    notes: list[audit.Entry]

    @property
    def text(self) -> str:
        """All that a search looks at, in lower case."""
        results = [word for each in self.results for word in (each.variant, each.metric, each.outcome)]
        written = [each.reason for each in (self.ending, *self.notes) if each]
        written += [self.decision.learned, decisions.CHOICES[self.decision.choice]] if self.decision else []
        words = [self.key, self.hypothesis, *self.owners, *results, self.run and self.run.state, *written]
        return " ".join(word for word in words if word).lower()


def basis(platform: Platform, environment: str) -> Basis:
    latest = scorecards.verdicts(platform, environment)
    with platform.database.reading() as connection:
        times = store.last_full(connection, environment)
    read, invalid, running = {}, [], []
    for key, each in latest.items():
        place = Place(environment, key, each.run)
        # An hourly scorecard may know of a block that the last full one does not.
        if each.health == "block":
            invalid.append(key)
        elif place not in times or any(verdict.verdict == "continue" for verdict in each.verdicts.values()):
            running.append(key)
        else:
            read[place] = times[place]
    return Basis(environment, read, tuple(invalid), tuple(running))


def known(platform: Platform, given: Basis) -> Review | None:
    """None until `compute` has run for these very scorecards."""
    if not given.read:
        return _completed(Lessons(Archive([])).review(None, ()), given)
    with platform.database.reading() as connection:
        kept = memos.get(connection, given.environment, _TOPIC, _NAME)
    if not kept or kept["identity"] != given.identity:
        return None
    return _completed(msgspec.convert(kept["review"], Review), given)


def compute(here: Installation, given: Basis, progress: Progress) -> None:
    with here.platform.database.reading() as connection:
        packed = [each.packed for place in given.read for each in stored.newest(connection, place, full=True)]
    review = here.workers.run(partial(_reviewed, packed), progress)
    with here.platform.database.writing() as connection:
        memos.put(connection, given.environment, _TOPIC, _NAME, {"identity": given.identity, "review": review})


def lessons(platform: Platform, workspace: Workspace, given: Basis, review: Review) -> list[Lesson]:
    """Of the experiments that count, the latest first."""
    results: dict[str, list[Entry]] = defaultdict(list)
    for entry in review.results:
        results[entry.experiment].append(entry)
    written: dict[str, list[audit.Entry]] = defaultdict(list)
    with platform.database.reading() as connection:
        decided = decisions.of_all(connection, given.environment)
        for each in store.entries(connection, given.environment, ["note", *_ENDINGS.values()]):
            written[each.subject.removeprefix("experiments.")].append(each)
    times = {place.experiment: time for place, time in given.read.items()}
    found = _lessons(workspace, results, written, decided, times)
    return sorted(found, key=lambda each: each.ended_at, reverse=True)


def _lessons(
    workspace: Workspace,
    results: Mapping[str, list[Entry]],
    written: Mapping[str, list[audit.Entry]],
    decided: Mapping[str, Decision],
    times: Mapping[str, datetime],
) -> Iterator[Lesson]:
    for key, own in results.items():
        run, plan = workspace.runs.get(key), workspace.project.experiments.get(key)
        as_run = run.definition["experiments"][key] if run else {}
        hypothesis = as_run.get("hypothesis") or (plan.hypothesis or plan.description if plan else None)
        action = _ENDINGS.get(run.state) if run else None
        ending = next((each for each in reversed(written[key]) if each.action == action), None)
        notes = [each for each in written[key] if each.action == "note"]
        ended_at = run.ended_at if run and run.ended_at else times[key]
        yield Lesson(key, ended_at, hypothesis, plan.owners if plan else (), own, run, ending, decided.get(key), notes)


def _completed(review: Review, given: Basis) -> Review:
    out = review.left_out
    return replace(
        review, left_out=replace(out, invalid=out.invalid + given.invalid, running=out.running + given.running)
    )


def _reviewed(packed: list[bytes], progress: Progress) -> object:
    """In a worker. The review as plain data."""
    found = []
    for count, each in enumerate(packed):
        if count % _PROGRESS_EVERY == 0:
            progress(f"Reading scorecard {count + 1:,} of {len(packed):,}")
        card = msgspec.msgpack.decode(zlib.decompress(each))
        found.append(Past.model_validate(card | {"results": [row for row in card["results"] if not row["segment"]]}))
    progress("Adding up the results")
    return msgspec.to_builtins(Lessons(Archive(found)).review(None, ()), enc_hook=from_numpy)
