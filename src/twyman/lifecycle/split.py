"""How the SDKs would deal an experiment's units out, read from the very configuration that they hold."""

from collections.abc import Mapping
from dataclasses import replace

from twyman.lifecycle.configuration import Entry, configuration
from twyman.lifecycle.served import Served
from twyman.query.salts import Sieve, Split
from twyman.spec.project import Project


def split_of(project: Project, served: Mapping[str, Served], key: str) -> Split:
    """For any salt of its own. It must be running in `served`."""
    entries = configuration(project, served, public=False, environment="")["experiments"]
    entry = entries[key]
    traffic = _sieve(entry, "traffic")
    return Split(
        {each["name"]: each["end"] for each in entry["variants"]},
        entry["control"],
        traffic and replace(traffic, salt=traffic.salt.removeprefix(entry["salt"])),
        _sieve(entry, "layer"),
        tuple(_controls(entries[each]) for each in entry.get("holdouts", ()) if "salt" in entries[each]),
    )


def _sieve(entry: Entry, name: str) -> Sieve | None:
    return Sieve(entry[name]["salt"], tuple(map(tuple, entry[name]["ranges"]))) if name in entry else None


def _controls(holdout: Entry) -> tuple[Sieve, ...]:
    ends = [0, *(each["end"] for each in holdout["variants"])]
    place = [each["name"] for each in holdout["variants"]].index(holdout["control"])
    own = Sieve(holdout["salt"], ((ends[place], ends[place + 1]),))
    return own, *filter(None, [_sieve(holdout, "layer"), _sieve(holdout, "traffic")])
