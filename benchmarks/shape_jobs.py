"""The shapes that an analysis may take, each as a spec and a command over one set of logs."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from benchmarks.workload import EVENTS, PAGES, Section, count_and_sum, spec, written

_TRAITS = [f"trait{n}" for n in range(20)]
_ARMS = ["control", *(f"arm{n}" for n in range(1, 50))]


@dataclass(frozen=True)
class Shape:
    metrics: Section = field(default_factory=dict)  # beside a count of clicks and a sum of purchases
    plan: Section = field(default_factory=dict)
    exposures: Section = field(default_factory=dict)
    sources: dict[str, dict[str, str]] = field(default_factory=lambda: {"events": {}})
    command: tuple[str, ...] = ("analyze", "{spec}", "--json")

    def arguments(self, logs: Path, scratch: Path) -> list[str]:
        source = {"source": next(iter(self.sources))}
        metrics: Section = {
            "clicks": {"kind": "count", "where": "event = 'click'", **source},
            "spend": {"kind": "sum", "value": "value", "where": "event = 'purchase'", **source},
        }
        plan = {"variants": {"control": 1, "treatment": 1}, "control": "control", "segments": ["platform"]}
        plan |= {"start": "2026-03-02", "end": "2026-03-16", "oec": ["spend"], "guardrails": {"clicks": "1%"}}
        project = {
            "exposures": {"path": str(logs / "exposures.parquet")} | self.exposures,
            "sources": {
                name: each | {"path": str(logs / each.get("path", "events.parquet"))}
                for name, each in self.sources.items()
            },
            "metrics": metrics | self.metrics,
            "experiments": {"shape": plan | {"diagnostics": list(self.metrics)} | self.plan},
        }
        (path := scratch / "twyman.yaml").write_text(json.dumps(project))
        return [word.format(spec=path, logs=logs, scratch=scratch) for word in self.command]


def _each(kind: str, **keys: object) -> Section:
    return {f"{kind}_{event}": {"kind": kind, "where": f"event = '{event}'", **keys} for event in EVENTS}


def _shapes() -> dict[str, Shape]:
    usual = _each("count") | _each("sum", value="value")
    tests = [f"value > {3 * n}" for n in range(1, 9)] + [f"value between {n} and {9 * n}" for n in range(1, 5)]
    tests += [f"element like 'e{n}%'" for n in range(4)] + [f"page <> '{page}' or value > 90" for page in PAGES]
    filters = {name: each for n, test in enumerate(tests) for name, each in count_and_sum(f"if{n}", test).items()}
    windows: Section = {f"day{n}": {"kind": "conversion", "delay": f"{n}d", "window": "1d"} for n in range(10)}
    windows |= {f"by{n}": {"kind": "sum", "value": "value", "window": f"{n}d"} for n in range(1, 11)}
    steps = {event: f"event = '{event}'" for event in ("page_view", "click", "add_to_cart", "checkout", "purchase")}
    quantiles: Section = {f"p{q}": {"kind": "quantile", "value": "value", "q": q / 100} for q in (50, 95)}
    distinct: Section = {f"{name}s": {"kind": "distinct", "value": name} for name in ("page", "element", "value")}
    by_source: Section = {f"n_{event}": {"kind": "count", "source": event} for event in EVENTS}
    parts: dict[str, dict[str, str]] = {"events": {}}
    parts |= {event: {"path": f"by_event/event={event}/*.parquet"} for event in EVENTS}
    thousand = spec()["metrics"]
    assert isinstance(thousand, dict)
    return {
        "2 metrics": Shape(),
        "20 metrics": Shape(usual),
        "11 sources": Shape(by_source, sources=parts),
        "50 arms": Shape(usual, {"variants": dict.fromkeys(_ARMS, 1)}, {"variant": "arm"}),
        "20 other filters": Shape(filters),
        "20 windows": Shape(windows),
        "2 quantiles": Shape(quantiles),
        "a funnel of 5 steps": Shape({"buying": {"kind": "funnel", "steps": steps}}),
        "visits": Shape({"visits": {"kind": "visits"}}),
        "3 distinct counts": Shape(distinct),
        "repeated event ids": Shape(usual, sources={"events": {"id": "event_id"}}),
        "100,000 segment values": Shape(usual, {"segments": ["town"]}),
        "20 segments": Shape(usual, {"segments": _TRAITS}),
        "a unit with 10% of events": Shape(usual, sources={"events": {"unit": "whale_id"}}),
        "half the ids unmatched": Shape(usual, sources={"events": {"unit": "stray_id"}}),
        "a 14-day plan": Shape(usual, {"duration": "14d"}),
        "a 90-day plan": Shape(
            usual, {"duration": "90d", "end": "2026-05-31"}, {"time": "slow_time"}, {"events": {"time": "slow_time"}}
        ),
        "aa": Shape(usual, command=("aa", "{spec}", "--json")),
        "plan": Shape(command=("plan", "{spec}", "--mde", "5%", "--json")),
        "init": Shape(
            command=("init", "{logs}/exposures.parquet", "{logs}/events.parquet", "--out", "{scratch}/new.yaml")
        ),
        "HTML of 1,000 metrics": Shape(thousand, command=("analyze", "{spec}", "--html", "{scratch}/report.html")),
    }


SHAPES = _shapes()


def write_logs(users: int) -> Path:
    """The workload, with the further columns that the shapes read."""
    data = written(users)
    logs = data.absolute() / "shapes"
    if (logs / "by_event").exists():  # it is written last
        return logs
    logs.mkdir(exist_ok=True)
    start = "timestamptz '2026-03-02 00:00:00+00'"
    slow_time = f"{start} + to_microseconds((epoch_us(timestamp) - epoch_us({start})) * 90 // 14) as slow_time"
    traits = ", ".join(f"'v' || hash(user_id || '{name}') % {2 + n} as {name}" for n, name in enumerate(_TRAITS))
    with duckdb.connect(config={"file_search_path": str(data)}) as database:
        database.execute(f"""
            copy (
                select *, {slow_time}, {traits}, 'town ' || hash(user_id || 'town') % 100000 as town,
                    {_ARMS}[1 + (hash(user_id || 'arm') % {len(_ARMS)})::int] as arm
                from 'exposures.parquet'
            ) to '{logs}/exposures.parquet';
            copy (
                select *, {slow_time}, md5(user_id || timestamp) as event_id,
                    if(hash(timestamp) % 10 = 0, (select min(user_id) from 'exposures.parquet'), user_id) as whale_id,
                    if(hash(user_id) % 2 = 0, 'x' || user_id, user_id) as stray_id
                from (from 'events/*.parquet' union all from 'events/*.parquet' where hash(timestamp) % 50 = 1)
            ) to '{logs}/events.parquet';
            copy (select user_id, timestamp, event from '{logs}/events.parquet')
            to '{logs}/by_event' (format parquet, partition_by event)
        """)
    return logs


def floor(logs: Path) -> None:
    """What any analysis must do: find each unit's first exposure, and join the events to it."""
    duckdb.execute(f"""
        select variant, event, count(*), sum(value)
        from '{logs}/events.parquet' join (
            select user_id, min(timestamp) as first, min(variant) as variant
            from '{logs}/exposures.parquet' group by all
        ) using (user_id)
        where timestamp >= first group by all
    """).fetchall()
