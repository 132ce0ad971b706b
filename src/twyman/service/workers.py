"""Work in processes of its own, so that none of it delays assignment, intake or an abort."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import GeneratorType
from typing import IO, Any, TypeVar

from twyman.errors import InputError
from twyman.service.refusals import FailedError
from twyman.store.events.worker import die_with

MOST_SECONDS = 3600
_NICENESS = 10  # so that the server gets the processor first

Result = TypeVar("Result")
Progress = Callable[[str], None]
_Listeners = dict[str, Callable[[Any], None] | None]  # by kind of message

logger = logging.getLogger(__name__)


class Workers:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._closed = False
        self.processes: set[subprocess.Popen[bytes]] = set()

    def run(
        self, work: Callable[[Progress], Result], progress: Progress | None = None, most_seconds: float = MOST_SECONDS
    ) -> Result:
        """`work` must pickle, as a `partial` of a module's function does. It runs in an empty private folder."""
        result: Result = self._run(work, {"progress": progress}, most_seconds)
        return result

    def run_each(
        self, work: Callable[[Progress], Iterator[Result]], take: Callable[[Result], None], most_seconds: float
    ) -> None:
        """`take` gets each result of a generator as it comes. It ends the work by raising."""
        self._run(work, {"part": take}, most_seconds)

    def _run(self, work: object, listeners: _Listeners, most_seconds: float) -> Any:
        with (
            TemporaryDirectory(dir=self._scratch) as folder,
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=folder,
                env=os.environ | {"TMPDIR": folder},  # what the engine spills is private too
                process_group=0,
            ) as process,
        ):
            self.processes.add(process)
            deadline = threading.Timer(most_seconds, process.kill)
            deadline.start()
            try:
                self.require_open()
                kind, answer = _converse(process, work, listeners)
                is_late = deadline.finished.is_set()
            finally:
                deadline.cancel()
                process.kill()
                self.processes.discard(process)
        if kind == "result":
            return answer
        if kind == "refusal":
            raise InputError(answer)
        self.require_open()
        if is_late:
            raise FailedError(f"The analysis took over {most_seconds / 60:g} minutes, and was ended.")
        logger.error("A worker ended with status %d.", process.returncode)
        raise FailedError("The analysis failed, perhaps for lack of memory. The server's log says more.")

    def close(self) -> None:
        self._closed = True
        for process in list(self.processes):
            process.kill()

    def require_open(self) -> None:
        if self._closed:
            raise FailedError("The server is stopping. Ask again when it is back.")


def _converse(process: subprocess.Popen[bytes], work: object, listeners: _Listeners) -> tuple[str, Any]:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
        with process.stdin:
            pickle.dump(work, process.stdin)
        while (message := pickle.load(process.stdout))[0] in ("progress", "part"):
            if listen := listeners.get(message[0]):
                listen(message[1])
        return message[0], message[1]
    return "failure", None


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    def send(kind: str, content: object) -> None:
        try:
            pickle.dump((kind, content), replies)
            replies.flush()
        except BrokenPipeError:  # the server was killed a moment ago
            os._exit(0)

    os.nice(_NICENESS)
    try:
        found = pickle.load(requests)(lambda text: send("progress", text))
        if isinstance(found, GeneratorType):
            for part in found:
                send("part", part)
            found = None
        send("result", found)
    except InputError as error:
        send("refusal", str(error))


if __name__ == "__main__":
    die_with(int(sys.argv[1]))
    _serve(sys.stdin.buffer, sys.stdout.buffer)
