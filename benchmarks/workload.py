"""Write the benchmark workload: the exposure and event logs of one 14-day experiment.

Needs numpy and pyarrow. Each user has a lasting activity level, so the 14 days before the start
predict the 14 after it. The treatment raises the rate of `click` events by 2% from first exposure
and changes nothing else. twyman.yaml holds two experiments' worth of metrics over the same logs:
`m100` and `m1000`.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

Section = dict[str, object]

FULL_SIZE = 1_000_000
START = np.datetime64("2026-03-02T00:00:00", "us")
DAY = 86_400_000_000
DAYS = 14
CLICK_LIFT = 0.02
EVENTS = {  # share of all events
    "page_view": 0.40, "search": 0.15, "click": 0.20, "scroll": 0.08, "video": 0.05,
    "add_to_cart": 0.05, "checkout": 0.025, "purchase": 0.015, "share": 0.01, "error": 0.02,
}  # fmt: skip
SEGMENTS = {
    "country": ["US", "GB", "DE", "FR", "BR", "IN", "JP", "CA", "AU", "MX"],
    "browser": ["chrome", "safari", "edge", "firefox", "other"],
    "platform": ["desktop", "mobile", "tablet"],
}
PAGES = ["home", "results", "product", "cart"]
ELEMENTS = [f"e{n:02}" for n in range(50)]


def labels(names: list[str], index: np.ndarray) -> pa.Array:
    return pa.array(names).take(pa.array(index))


def skewed(rng: np.random.Generator, names: list[str], size: int) -> np.ndarray:
    weights = 1 / np.arange(1, len(names) + 1)
    return rng.choice(len(names), size, p=weights / weights.sum())


def timestamps(micros: np.ndarray) -> pa.Array:
    return pa.array(START + micros.astype("m8[us]"), pa.timestamp("us", "UTC"))


def count_and_sum(name: str, where: str) -> Section:
    return {
        f"n_{name}": {"kind": "count", "where": where},
        f"s_{name}": {"kind": "sum", "value": "value", "where": where},
    }


def spec() -> Section:
    core: Section = {}
    extra: Section = {}
    for event in EVENTS:
        where = f"event = '{event}'"
        core |= count_and_sum(event, where)
        core[f"c_{event}"] = {"kind": "conversion", "where": where}
        core[f"r_{event}"] = {"kind": "ratio", "numerator": f"s_{event}", "denominator": f"n_{event}"}
        for page in PAGES[:3]:
            core |= count_and_sum(f"{event}_{page}", f"{where} and page = '{page}'")
        for element in ELEMENTS[:45]:
            extra |= count_and_sum(f"{event}_{element}", f"{where} and element = '{element}'")

    def experiment(metrics: Section) -> Section:
        return {
            "variants": {"control": 50, "treatment": 50}, "control": "control",
            "start": "2026-03-02", "end": "2026-03-16", "segments": list(SEGMENTS),
            "oec": ["n_click"], "guardrails": {"s_purchase": "5%"},
            "diagnostics": [name for name in metrics if name not in ("n_click", "s_purchase")],
        }  # fmt: skip

    return {
        "exposures": {"path": "exposures.parquet"},
        "sources": {"events": {"path": "events/*.parquet"}},
        "metrics": core | extra,
        "experiments": {"m100": experiment(core), "m1000": experiment(core | extra)},
    }


def main(out: Path, users: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    ids = pa.array([f"u{n:015x}" for n in rng.choice(2**60, users, replace=False)])
    activity = rng.gamma(0.8, 1 / 0.8, users)
    treated = rng.random(users) < 0.5
    first = (rng.beta(1, 2.5, users) * DAYS * DAY).astype(np.int64)

    seen = np.repeat(np.arange(users), 1 + rng.poisson(0.5 * activity))
    again = np.r_[False, seen[1:] == seen[:-1]]
    at = first[seen] + again * (rng.random(seen.size) * (DAYS * DAY - first[seen])).astype(np.int64)
    order = np.argsort(at)
    seen, at = seen[order], at[order]
    exposures = {
        "user_id": ids.take(seen),
        "timestamp": timestamps(at),
        "variant": labels(["control", "treatment"], treated[seen].astype(int)),
    }
    for name, values in SEGMENTS.items():
        exposures[name] = labels(values, skewed(rng, values, users)[seen])
    (out / "events").mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(exposures), out / "exposures.parquet")

    names, rows = list(EVENTS), 0
    for day in range(-DAYS, DAYS):
        who = rng.permutation(np.repeat(np.arange(users), rng.poisson(activity)))
        at = day * DAY + np.sort(rng.integers(0, DAY, who.size))
        kind = rng.choice(len(names), who.size, p=list(EVENTS.values()))
        lifted = treated[who] & (at >= first[who])
        lost = (kind == names.index("click")) & ~lifted & (rng.random(who.size) > 1 / (1 + CLICK_LIFT))
        who, at, kind = who[~lost], at[~lost], kind[~lost]
        events = {
            "user_id": ids.take(who),
            "timestamp": timestamps(at),
            "event": labels(names, kind),
            "page": labels(PAGES, skewed(rng, PAGES, who.size)),
            "element": labels(ELEMENTS, skewed(rng, ELEMENTS, who.size)),
            "value": rng.lognormal(3, 1, who.size).round(2),
        }
        date = (START + np.timedelta64(day, "D")).astype("datetime64[D]")
        pq.write_table(pa.table(events), out / "events" / f"{date}.parquet", row_group_size=250_000)
        rows += who.size

    (out / "twyman.yaml").write_text(json.dumps(spec(), indent=1))  # JSON is YAML
    print(f"{users:,} users, {seen.size:,} exposures, {rows:,} events in {out}")


def written(users: int, folder: Path | None = None) -> Path:
    """The workload's folder. Another process writes it if it is absent, so that this one stays small."""
    data = folder or Path(__file__).parent / "data" / str(users)
    if not (data / "twyman.yaml").exists():  # it is written last
        if data.exists() and not (data.is_dir() and not any(data.iterdir())):
            sys.exit(f"{data} holds no complete workload. Remove it, or name another folder with --data.")
        subprocess.run([sys.executable, __file__, data, "--users", str(users)], check=True)
    return data


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--users", type=int, default=FULL_SIZE)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
