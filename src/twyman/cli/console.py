"""The two streams: results on standard output, and everything else on standard error."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

    from twyman.render.exhibit import Exhibit
    from twyman.scorecard import Scorecard

BAD_INPUT, BLOCKED = 2, 3
_PATIENCE = 2.0  # seconds before work counts as long


def complain(message: str) -> None:
    say(f"Error: {message}")


def say(message: str) -> None:
    from twyman.render.display import printable

    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def show(card: "Scorecard") -> None:
    from twyman.render import terminal

    _output().print(terminal.scorecard(card))


def show_exhibits(shown: "Sequence[Exhibit]") -> None:
    from twyman.render import terminal

    _output().print(terminal.exhibits(shown))


def encoding() -> str:
    return sys.stdout.encoding or "utf-8"


def heading(text: str) -> None:
    _output().print(f"\n{text}\n", style="bold", markup=False, highlight=False)


def _output() -> "Console":
    from rich.console import Console

    from twyman.render.terminal import WIDTH

    return Console(width=None if sys.stdout.isatty() else WIDTH)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. Elsewhere, the current step every few seconds, so quick work says nothing."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        from twyman.render.display import printable

        with Console(stderr=True).status("Starting") as status:
            yield lambda step: status.update(Text(printable(step)))
        return

    steps, finished = ["Starting"], threading.Event()

    def report() -> None:
        said = None
        while not finished.wait(_PATIENCE):
            if steps[-1] != said:
                say(f"{(said := steps[-1])}...")

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield steps.append
    finally:
        finished.set()
        reporter.join()
