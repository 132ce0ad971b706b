"""Keeps an object in a process of its own, where its work cannot slow the event loop."""

import gc
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Concatenate, Generic, ParamSpec, TypeVar, cast

from twyman.store.events.disk import Unavailable

P = ParamSpec("P")
T = TypeVar("T")
Resident = TypeVar("Resident")


class Worker(Generic[Resident]):
    """For one thread at a time. A process that has died is replaced at the next call, and makes its object anew."""

    def __init__(self, make: Callable[[], Resident], job: str, scratch: Path | None = None) -> None:
        """`job` completes "The process that ...". Its temporary files go in `scratch`."""
        self._make, self._job = make, job
        self._variables = {"TMPDIR": str(scratch)} if scratch else {}
        self._spawn()

    def _spawn(self) -> None:
        self._pipe, theirs = Pipe()
        # Not multiprocessing's own start, which would import the main module again.
        program = f"from {__name__} import serve; serve()"
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", program, self._job, str(theirs.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | self._variables,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the server, which still needs the worker to finish
            )
            self._pipe.send(self._make)

    def call(self, step: Callable[Concatenate[Resident, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        if self.process.poll() is not None:
            self.close()
            self._spawn()
        try:
            self._pipe.send((step, arguments, named))
            result = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise Unavailable(f"The process that {self._job} has stopped, and will be restarted.") from error
        except BaseException:
            self.close()  # or its late answer would be taken for the next call's
            raise
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    def close(self) -> None:
        self.process.kill()  # safe at any moment
        self.process.wait()
        self._pipe.close()


def serve() -> None:
    _, descriptor, parent = sys.argv[1:]  # the first names it in a list of processes
    die_with(int(parent))
    pipe, resident = Connection(int(descriptor)), None
    with suppress(EOFError, ConnectionError):
        make = pipe.recv()
        gc.freeze()
        while True:
            step, arguments, named = pipe.recv()
            try:
                resident = resident or make()
                result = step(resident, *arguments, **named)
            except Exception as error:
                error.add_note(traceback.format_exc())
                result = error
            pipe.send(result)


def die_with(parent: int) -> None:
    """From now on this process ends when that one does, even if it is killed."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
