"""`twyman status`, `twyman list` and `twyman audit`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any

import typer

from twyman.cli import printing
from twyman.cli.options import Text, option
from twyman.cli.printing import when
from twyman.cli.remote import DEFAULT_URL, Experiment, Json, Remote, Secret, Url
from twyman.wording import counted, days, percent, setting


def status(experiment: Experiment, json: Json = False, url: Url = DEFAULT_URL, key: Secret = None) -> None:
    """Show an experiment's state, ramp, holds, verdict and runs."""
    show(Remote(url, key).get("experiments", experiment), json)


def show(found: dict[str, Any], json: bool) -> None:
    if json:
        printing.as_json(found)
        return
    printing.line(f"{found['key']} in {found['environment']}: {_state(found)}")
    variants = [
        f"{name} {setting(weight / sum(found['variants'].values()))}" for name, weight in found["variants"].items()
    ]
    facts = [
        ("Variants", ", ".join(variants)),
        *_bandit(found.get("bandit")),
        ("Layer", found["layer"]),
        ("Traffic", _traffic(found)),
        ("Start waits", found["pending"]),
        *_ramp(found["ramp"]),
        ("Paused", when(found["paused_since"])),
        *(("Held", _incident(each)) for each in found["holds"]),
        *(("Aborted", _incident(each)) for each in found["aborts"]),
        *_scorecard(found),
        ("Decision", _decision(found["decision"])),
        ("Reruns", ", ".join(found["reruns"])),
        ("Run", f"{found['run']}, a rerun of run {found['replicates']}" if found["replicates"] else found["run"]),
        ("Started", when(found["start"])),
        ("Warmed up", found["plan_start"] != found["start"] and when(found["plan_start"])),
        ("Ended", when(found["end"])),
        ("Plan", found["planned_days"] and f"{days(found['planned_days'])} days"),
        *((f"Run {each['run']}", f"{when(each['start'])} to {when(each['end'])}") for each in found["earlier_runs"]),
        ("Revision", found["revision"]),
    ]
    printing.columns((f"  {name}", value) for name, value in facts if value)
    for note in found["notes"]:
        printing.line(note)


def list_all(json: Json = False, url: Url = DEFAULT_URL, key: Secret = None) -> None:
    """List a server's experiments and flags."""
    remote = Remote(url, key)
    found = {section: remote.get(section) for section in ("experiments", "flags")}
    rows = [
        (each["key"], "experiment", _state(each), _traffic(each), when(each["start"]), _verdicts(each["scorecard"]))
        for each in found["experiments"]
    ]
    rows += [(each["key"], "flag", "on" if each["on"] else "off", None, None, None) for each in found["flags"]]
    if json:
        printing.as_json(found)
    elif rows:
        printing.columns([("KEY", "KIND", "STATE", "TRAFFIC", "STARTED", "VERDICT"), *rows])
    else:
        printing.line("There are no experiments or flags yet. Define some with `twyman apply`.")


def audit(
    subject: Annotated[Text, typer.Argument(metavar="[SUBJECT]", help="Such as experiments.new-checkout.")] = None,
    limit: Annotated[int, option("N", "How many entries. Default: 100.")] = 100,
    json: Json = False,
    url: Url = DEFAULT_URL,
    key: Secret = None,
) -> None:
    """Show who changed what on a server, when and why, the newest first."""
    entries = Remote(url, key).get("audit", subject=subject, limit=limit)
    if json:
        printing.as_json(entries)
    else:
        rows = [
            (when(each["time"]), *(each[name] for name in ("actor", "action", "subject", "reason"))) for each in entries
        ]
        printing.columns([("TIME", "ACTOR", "ACTION", "SUBJECT", "REASON"), *rows])


def _state(found: dict[str, Any]) -> str:
    if found["winner"]:
        return f"shipped {found['winner']}"
    state = "warming up" if found["warm_up"] and found["state"] == "running" else str(found["state"])
    return f"{state}, held" if found["is_held"] else state


def _ramp(ramp: dict[str, Any] | None) -> Iterator[tuple[str, str]]:
    if ramp:
        following = f"; next, {ramp['next']}" if ramp["next"] else ""
        yield "Ramp", f"step {ramp['step']} of {len(ramp['steps'])}, since {when(ramp['since'])}{following}"
        yield from (("Waits for", each) for each in ramp["waits_for"])


def _bandit(bandit: dict[str, Any] | None) -> Iterator[tuple[str, str]]:
    if bandit:
        following = "the last" if bandit["next_at"] is None else f"next at {when(bandit['next_at'])}"
        if bandit["is_late"]:
            following += ", once nothing holds it and a fresh scorecard has passed its checks"
        yield "Batch", f"{bandit['batch']} of {bandit['batches']}, since {when(bandit['since'])}; {following}"
        yield "Weights now", ", ".join(f"{name} {percent(share)}" for name, share in bandit["weights"].items())


def _incident(incident: dict[str, Any]) -> str:
    from twyman.lifecycle.course import CAUSES

    cause = CAUSES[incident["trigger"]].format(incident["metric"])
    return f"{incident['variant'] or 'all'} at {when(incident['time'])}, for {cause}. {incident['evidence']}"


def _scorecard(found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if not (card := found["scorecard"]):
        return
    for variant, each in card["verdicts"].items():
        yield (
            "Verdict",
            f"{each['verdict']} for {variant}" + ("" if variant in found["aborted"] else f". {each['reason']}"),
        )
    if card["computed_at"]:
        age = timedelta(seconds=found["scorecard_age"])
        facts = [f"{_age(age)} old", counted(sum(card["units"].values()), "unit"), f"checks: {card['health']}"]
        facts += [f"revision {card['revision']}"] * (card["revision"] > 1) + ["out of date"] * card["is_stale"]
        yield "Scorecard", ", ".join(facts)
    if card["error"]:
        yield "Refresh", f"failed, and is tried again at {when(card['retry_at'])}. {card['error']}"
    elif card["is_refreshing"]:
        yield "Refresh", "asked for"


def _decision(made: dict[str, Any] | None) -> str | None:
    if not made:
        return None
    run = f", on run {made['run']}" if made["run"] else ""
    return f"{made['choice']}{run}, by {made['actor']} at {when(made['time'])}. {made['learned']}"


def _age(age: timedelta) -> str:
    noun = "day" if age >= timedelta(days=2) else "hour" if age >= timedelta(hours=2) else "minute"
    return counted(max(age // timedelta(**{f"{noun}s": 1}), 0), noun)


def _verdicts(card: dict[str, Any] | None) -> str | None:
    if not (card and card["verdicts"]):
        return None
    return ", ".join(each["verdict"] for each in card["verdicts"].values()) + " (out of date)" * bool(card["is_stale"])


def _traffic(found: dict[str, Any]) -> str | None:
    if found["share"] is None:
        return None
    return setting(found["share"]) + (f" of its {setting(found['traffic'])}" if found["traffic"] < 1 else "")
