"""Users who belong to groups, with an outcome that a test sets for each."""

import numpy as np
import pandas as pd

import twyman
from analysis.support import SPEND, START, spec

HOUR = pd.Timedelta(hours=1)


def users(seed, size=8000, *, treated=0.5, days=7):
    """One exposure each, and a random generator for the test to go on with."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "user_id": [f"u{n}" for n in range(size)],
            "variant": np.where(rng.random(size) < treated, "B", "A"),
            "timestamp": START + pd.to_timedelta(rng.integers(0, days * 24 * 60, size), unit="m"),
            "device": rng.choice(["desktop", "phone", "tablet"], size, p=[0.5, 0.35, 0.15]),
            "country": rng.choice(["US", "DE", "FR"], size),
        }
    )
    return frame, rng


def spending(frame, rng, mean):
    """An event for each user, soon after exposure."""
    amount = np.asarray(mean) * rng.gamma(4, 0.25, len(frame))
    return pd.DataFrame({"user_id": frame["user_id"], "timestamp": frame["timestamp"] + HOUR, "amount": amount})


def of_logs(seen, happened=None, metrics=SPEND, *, links=None, project=None, as_of=None, reveal=False, **plan):
    happened = spending(seen, np.random.default_rng(0), 10) if happened is None else happened
    frames = {"exposures": seen, "events": happened} | ({} if links is None else {"identities": links})
    declared = spec(metrics, **{"oec": [next(iter(metrics))]} | plan) | ({} if links is None else {"identities": {}})
    return twyman.analyze(declared | (project or {}), frames=frames, as_of=as_of, reveal=reveal)


def of_table(frame, values, **options):
    table = frame.drop(columns="timestamp").assign(spend=values)
    return twyman.analyze(table, **{"variant": "variant", "control": "A", "oec": ["spend"]} | options)


def findings(report, check):
    return [each for each in report.findings if each.check == check]


def statuses(report, *checks):
    return [findings(report, check)[0].status for check in checks]
