"""From a plain query's figures to Twyman's estimate, one rule at a time. Run export.py first."""

from pathlib import Path

import duckdb
from ruamel.yaml import YAML
from scipy.stats import ttest_ind

import twyman

BY_HAND = """
WITH log AS (SELECT *, to_timestamp(time) AS seen FROM 'export.jsonl'),
users AS (
    SELECT "user", min(seen) AS entry, arg_min(properties."$feature_flag_response", seen) AS variant,
        count(DISTINCT properties."$feature_flag_response") AS variants
    FROM log WHERE event = '$feature_flag_called' GROUP BY "user"),
purchases AS (
    SELECT "user", seen, properties.amount, row_number() OVER (PARTITION BY id) AS copy
    FROM log WHERE event = 'purchase' AND seen >= TIMESTAMPTZ '2025-03-03 00:00Z')
SELECT variant, coalesce(sum(amount) FILTER (WHERE {events}), 0)
FROM users LEFT JOIN purchases USING ("user") WHERE {users} GROUP BY "user", variant
"""
RULES = {  # each adds a condition on users, and one on their events
    "a plain query": ("true", "true"),
    "one variant each": ("variants = 1", "true"),
    "repeats count once": ("true", "copy = 1"),
    "from first exposure": ("true", "seen >= entry"),
    "a closed window": (
        "entry + INTERVAL 72 HOUR <= TIMESTAMPTZ '2025-03-17 00:00Z'",
        "seen < entry + INTERVAL 72 HOUR",
    ),
}


def show(step, units, control, test, p):
    print(f"{step:20} {units:6} {control:8.3f} {test:7.3f} {test / control - 1:+7.1%} {p:8.4f}")


def by_hand():
    users, events = [], []
    for step, (on_users, on_events) in RULES.items():
        users.append(on_users)
        events.append(on_events)
        rows = duckdb.sql(BY_HAND.format(users=" AND ".join(users), events=" AND ".join(events))).fetchall()
        control, test = ([value for variant, value in rows if variant == arm] for arm in ("control", "test"))
        p = ttest_ind(test, control, equal_var=False).pvalue
        show(step, len(rows), sum(control) / len(control), sum(test) / len(test), p)


def by_twyman():
    spec = YAML(typ="safe").load(Path(__file__).with_name("twyman.yaml"))
    metric, experiment = spec["metrics"]["revenue"], spec["experiments"]["checkout"]

    def analyse(step, part="estimate", p="p_value"):
        result = twyman.analyze(spec).result("revenue")
        figures = getattr(result, part)
        show(
            step, result.units.control + result.units.treatment, figures.control, figures.treatment, getattr(figures, p)
        )

    metric["cap"], experiment["pre_period"] = "none", 0
    analyse("raw", part="raw")
    analyse("skew")
    del metric["cap"]
    analyse("cap")
    del experiment["pre_period"]
    analyse("adjustment")
    analyse("multiplicity", p="adjusted_p_value")
    experiment["duration"] = "14d"
    analyse("daily looks", p="adjusted_p_value")


print(f"{'step':20} {'users':>6} {'control':>8} {'test':>7} {'lift':>7} {'p':>8}")
by_hand()
by_twyman()
