"""The commands for alerts and for the platform's own health."""

import time
from typing import Annotated, Any

import typer

from twyman import wording
from twyman.cli import printing
from twyman.cli.console import BLOCKED
from twyman.cli.options import Text, option
from twyman.cli.printing import when
from twyman.cli.remote import DEFAULT_URL, Json, Remote, Secret, Url
from twyman.errors import InputError

_TEST_SECONDS = 45
_ANSWERS = {"healthy": "Yes.", "unhealthy": "NO.", "unknown": "It cannot tell yet."}


def alerts(
    experiment: Annotated[Text, typer.Argument(metavar="[EXPERIMENT]", help="Only this experiment's.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those with a delivery that was given up.")] = False,
    limit: Annotated[int, option("N", "How many alerts. Default: 20.")] = 20,
    test: Annotated[bool, typer.Option("--test", help="Send a test, also to the owners of EXPERIMENT.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="First queue every failed delivery again.")] = False,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Show a server's alerts and where each has been delivered, the newest first."""
    remote = Remote(url, key)
    if retry:
        remote.post("alerts", "retry")
    found = (
        [_tested(remote, experiment)]
        if test
        else remote.get("alerts", experiment=experiment, failed=failed, limit=limit)
    )
    if json:
        printing.as_json(found)
    else:
        for each in found:
            _print_alert(each)
        if not found:
            printing.line("No delivery has failed." if failed else "There are no alerts.")
    if test and not (found[0]["is_routed"] and all(each["state"] == "sent" for each in found[0]["deliveries"])):
        raise InputError("The test has not reached every destination. Check them, and their URLs in operator.yaml.")


def health(
    test: Annotated[bool, typer.Option("--test", help="First run one more A/A test.")] = False,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Show whether a server's splits, totals and false-positive rates can be trusted. Exit status 3 if not."""
    remote = Remote(url, key)
    if test:
        remote.request("POST", ("health", "aa"), patience=None)
    found = remote.get("health")
    if json:
        printing.as_json(found)
    else:
        _print_health(found)
    if found["status"] == "unhealthy":
        raise typer.Exit(BLOCKED)


def _tested(remote: Remote, experiment: str | None) -> dict[str, Any]:
    """The test alert, once each destination has been tried."""
    import json

    query = {"experiment": experiment} if experiment else {}
    alert: dict[str, Any] = json.loads(remote.request("POST", ("alerts", "test"), params=query))
    deadline = time.monotonic() + _TEST_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.25)
        alert = next((each for each in remote.get("alerts") if each["id"] == alert["id"]), alert)
        if alert["is_routed"] and all(each["state"] == "sent" or each["error"] for each in alert["deliveries"]):
            break
    return alert


def _print_alert(alert: dict[str, Any]) -> None:
    printing.line(f"{when(alert['created_at'])}  {alert['kind']}  {alert['title']}")
    for text in filter(None, [*alert["body"].splitlines(), alert["path"]]):
        printing.line(f"    {text}")
    for each in alert["deliveries"]:
        moment, attempts = when(each["time"]), wording.counted(each["attempts"], "attempt")
        state = {
            "sent": f"sent at {moment}.",
            "waiting": f"waiting after {attempts}; the next is at {moment}." if each["attempts"] else "waiting.",
            "failed": f"FAILED after {attempts}.",
            "refused": "NOT SENT.",
        }[each["state"]]
        printing.line(f"  -> {each['destination']}: {state} {each['error'] or ''}")
    if not alert["deliveries"]:
        printing.line(
            "  -> kept here: operator.yaml has no destination for it." if alert["is_routed"] else "  -> queued."
        )
    printing.line()


def _print_health(found: dict[str, Any]) -> None:
    for answer in (found[name] for name in ("split", "totals", "significance")):
        printing.line(f"{answer['question']} {_ANSWERS[answer['status']]}")
        for text in filter(None, [*answer["findings"], answer["needs"]]):
            printing.line(f"  {text}")
        printing.line()
    if found["tested_at"]:
        rows = [_metric_row(name, each) for name, each in found["metrics"].items()]
        printing.columns([("METRIC", "A/A", "SIGNIFICANT", ""), *rows] if rows else [])
        printing.line(f"The last A/A test was at {when(found['tested_at'])}.")
    else:
        printing.line("There has been no recent A/A test. One runs daily once events arrive; --test runs one now.")
    if found["failed_deliveries"]:
        printing.line(
            f"Alerts were given up {wording.counted(found['failed_deliveries'], 'time')}: see `twyman alerts --failed`."
        )


def _metric_row(name: str, metric: dict[str, Any]) -> tuple[str | None, ...]:
    rate, percent = metric["rate"], wording.percent
    share = rate and f"{percent(rate['share'])} ({' to '.join(map(percent, rate['interval']))})"
    advice = [metric["message"], metric["remedy"]] if metric["status"] == "unknown" else []  # a failure is told above
    return name, metric["status"], share, " ".join(filter(None, advice))
