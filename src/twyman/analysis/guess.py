"""What a column is for, where its name or its values make that plain."""

import re
from collections.abc import Iterable, Sequence

from twyman.query.relation import Column, Holds
from twyman.scorecard import Goal

# Within each, earlier names are the surer sign.
_VARIANT = (
    {"variant", "variation", "arm", "testgroup", "abgroup", "experimentgroup", "treatmentgroup", "variantname",
     "variationname"},
    {"variantid", "variationid", "variantkey", "variationkey"},
    {"group", "treatment", "treated", "version", "bucket", "condition", "assignment", "branch", "cell"},
)  # fmt: skip
_UNIT = (
    {"userid", "unitid", "unit", "user", "uid"},
    {"visitorid", "customerid", "playerid", "memberid", "clientid", "distinctid", "anonymousid", "visitor", "customer"},
    {"accountid", "deviceid", "id"},
)
_TIME = ({"timestamp", "time", "ts", "eventtime", "eventtimestamp", "datetime"}, {"createdat", "exposedat", "date"})
_EXPERIMENT = (
    {"experiment"},
    {"experimentkey", "experimentname", "testname", "flagkey"},
    {"experimentid", "testid", "test", "flag", "exp"},
)
_EVENT = ({"event", "eventname", "eventkey"}, {"eventtype", "action"}, {"name", "type"})
_EVENT_ID = ({"eventid", "eventuuid", "messageid", "insertid"}, {"uuid"}, {"id"})
_VISIT = ({"sessionid", "visitid", "session", "visit"},)
_EXPOSURE_WORDS = ("expos", "assign", "decision", "enrol", "allocat")
_MONEY = {"revenue", "amount", "price", "spend", "sales", "profit", "gmv", "total"}
_AMOUNTS = _MONEY | {"value", "quantity", "qty", "count", "items", "cost"}
_GOALS = ("purchas", "order", "checkout", "subscri", "signup", "conver", "book")
_CONTROL = (
    {"control", "ctrl", "ctl", "con", "baseline", "controlgroup", "holdout"},
    {"a", "groupa", "varianta", "0", "false", "no", "off", "old", "original", "default", "current"},
)
_BAD_THINGS = {
    "error", "errors", "crash", "crashes", "crashed", "latency", "churn", "churned", "bounce", "bounces", "bounced",
    "unsubscribe", "unsubscribes", "unsubscribed", "refund", "refunds", "refunded", "complaint", "complaints",
    "failure", "failures", "timeout", "timeouts", "cancellations", "uninstalls", "uninstalled",
}  # fmt: skip
_NEGATIONS = {"no", "not", "non", "free", "without", "net", "minus", "less", "after", "resolved", "fixed", "prevented"}


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _surest(names: Iterable[str], tiers: Sequence[set[str]]) -> list[str]:
    squeezed = {name: "".join(words(name)) for name in names}
    for tier in tiers:
        if found := [name for name, letters in squeezed.items() if letters in tier]:
            return found
    return []


def variant_columns(columns: Sequence[Column]) -> list[str]:
    return _surest((column.name for column in columns), _VARIANT)


def unit_columns(columns: Sequence[Column]) -> list[str]:
    return _surest((column.name for column in columns), _UNIT)


def time_columns(columns: Sequence[Column]) -> list[str]:
    named = _surest((column.name for column in columns), _TIME)
    return named or [column.name for column in columns if column.holds is Holds.TIME]


def experiment_columns(columns: Sequence[Column]) -> list[str]:
    return _surest((column.name for column in columns), _EXPERIMENT)


def event_columns(columns: Sequence[Column]) -> list[str]:
    return _surest((column.name for column in columns if column.holds is Holds.TEXT), _EVENT)


def event_id_columns(columns: Sequence[Column]) -> list[str]:
    return _surest((column.name for column in columns), _EVENT_ID)


def visit_columns(columns: Sequence[Column]) -> list[str]:
    return _surest((column.name for column in columns), _VISIT)


def exposure_signs(path: str, columns: Sequence[Column]) -> tuple[bool, ...]:
    """Sorts higher for the likelier exposure log: event logs can have a `version` or a `variant` too."""
    names = [column.name for column in columns]
    is_named = any(word.startswith(_EXPOSURE_WORDS) for word in words(path))
    return is_named, bool(_surest(names, _VARIANT[:2])), not event_columns(columns), bool(experiment_columns(columns))


def is_money(name: str) -> bool:
    return bool(_MONEY.intersection(words(name)))


def adds_up(name: str) -> bool:
    """Whether a unit's total means more than its mean."""
    return bool(_AMOUNTS.intersection(words(name)))


def is_outcome(name: str) -> bool:
    return any(word.startswith(_GOALS) for word in words(name)) and goal(name) == "increase"


def controls(variants: Sequence[str]) -> list[str]:
    worded = [name for name in variants if "control" in words(name)]
    return _surest(variants, _CONTROL[:1]) or worded or _surest(variants, _CONTROL)


def is_identifier(name: str) -> bool:
    parts = words(name)
    listed = "".join(parts) in {"index", "row", *(each for tier in _UNIT for each in tier)}
    return not parts or listed or parts[-1] in ("id", "uuid", "key") or parts[0] == "unnamed"


def is_measurement(column: Column) -> bool:
    is_time = any("".join(words(column.name)) in tier - {"time"} for tier in _TIME)
    return column.holds in (Holds.INTEGER, Holds.NUMBER, Holds.BOOLEAN) and not (is_identifier(column.name) or is_time)


def goal(name: str) -> Goal:
    parts = set(words(name))
    is_bad = parts & _BAD_THINGS or ("load" in parts and parts & {"time", "ms"})
    return "decrease" if is_bad and not parts & _NEGATIONS else "increase"
