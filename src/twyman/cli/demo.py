"""`twyman demo`."""

import logging
import shlex
import signal
import textwrap
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from twyman.cli import console
from twyman.errors import InputError
from twyman.wording import p_clause, percent

if TYPE_CHECKING:
    from twyman.scorecard import Scorecard

_MARGIN = 16


def demo(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to write. Default: twyman-demo, and --serve keeps nothing."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Open the web app on a simulated team's workspace.")] = False,
    port: Annotated[
        int | None, typer.Option("--port", metavar="N", min=0, max=65535, help="For --serve. Default: a free one.")
    ] = None,
) -> None:
    """Take a short tour: a real win, and three results that look good and are not."""
    if serve:
        _serve(folder, port or 0)
    elif port is not None:
        raise InputError("--port is for the web app. Add --serve.")
    else:
        _tour(folder or Path("twyman-demo"))


def _serve(folder: Path | None, port: int) -> None:
    from twyman.server.run import bound, run
    from twyman.service.demo import prepared
    from twyman.simulate.showcase import DAYS, INCIDENT

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that nothing is left behind before it serves
    logging.getLogger("twyman_sdk").disabled = True  # the shop outlives the server by a moment
    with ExitStack() as stack:
        listener = stack.enter_context(bound("127.0.0.1", port))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        data = folder or Path(stack.enter_context(TemporaryDirectory(prefix="twyman-demo-")), "data")
        console.say(f"Simulating {DAYS} days of a shop's experiments. This takes about half a minute.")
        with console.progress() as step:
            opened = stack.enter_context(prepared(data, address, step))
        greeting = (
            f"Open this one-time link, and choose a password:\n\n  {opened.link}\n\n"
            f"Then watch {INCIDENT}: the server aborts it about a minute after you sign in.\n"
            f"Ctrl-C stops the demo, and {f'leaves its data in {folder}' if folder else 'removes its data'}."
        )
        run(opened.installation, listener, ready=lambda: console.say(greeting))
    console.say("Stopped.")


def _tour(folder: Path) -> None:
    from twyman import api
    from twyman.simulate import write
    from twyman.simulate.tour import TOUR

    print(f"{len(TOUR)} experiments in a simulated shop. Each looks like a win, and only one is.")
    for number, stop in enumerate(TOUR, 1):
        with console.progress() as step:
            step("Simulating a shop")
            spec = write(stop.scenario, folder / stop.name)
            report = api.analyze(spec, progress=step)
            revealed = api.analyze(spec, reveal=True, progress=step) if report.blocked else report
        page = folder / f"{stop.name}.html"
        report.write_html(page)
        console.heading(f"{number} of {len(TOUR)}. {stop.title}")
        _line("At a glance", _naive_reading(revealed))
        _judgement(report)
        _line("The truth", stop.truth)
        print(f"{'  Report':<{_MARGIN}}{page}")

    console.heading("Open a report in a browser, or try:")
    for purpose, command in {
        "A scorecard": f"analyze {shlex.quote(str(folder / TOUR[0].name))}",
        "More faults": "simulate --faults",
        "Plant one": "simulate shop --fault bots && twyman analyze shop",
        "Your data": "analyze results.csv",
    }.items():
        print(f"  {purpose:<{_MARGIN - 2}}twyman {command}")


def _naive_reading(card: "Scorecard") -> str:
    """What a plain t-test of the OEC says."""
    result = next(each for each in card.results if each.role == "oec" and each.segment is None)
    raw = result.raw
    assert raw.control and raw.difference is not None and raw.p_value is not None
    return f"{result.metric} {percent(raw.difference / raw.control, signed=True)}, {p_clause(raw.p_value)}. Ship it!"


def _judgement(card: "Scorecard") -> None:
    from twyman.render import display, labels

    [verdict] = card.verdicts.values()
    word = labels.VERDICTS[verdict.verdict].upper()
    if problems := display.problems(card):
        _line("Twyman", f"{word}. {problems[0].message}")
        _line("What to do", problems[0].remedy or "")
    else:
        _line("Twyman", f"{word}. {verdict.reason} Checks: {display.tally(card.findings)}.")


def _line(label: str, text: str) -> None:
    from twyman.render.terminal import WIDTH

    print(textwrap.fill(text, WIDTH, initial_indent=f"  {label}".ljust(_MARGIN), subsequent_indent=" " * _MARGIN))
