"""Each mistake gives one message, with the line, the key and the cure."""

import pytest

from twyman.errors import InputError
from twyman.spec.document import MAX_BYTES
from twyman.spec.experiment import MAX_SEGMENTS
from twyman.spec.load import load
from twyman.spec.validate import MAX_NESTING

PLAN = "experiments.new-checkout"
SEGMENTS = str([f"s{n}" for n in range(MAX_SEGMENTS + 1)])

# What to replace in the example, with what, and the place and words of the message.
SYNTAX = [
    ("    oec:", "\toec:", "line 37", "Use spaces"),
    ("    oec:", "   oec:", "line 37", "Check the indentation"),
    ("[revenue]", "[revenue", "line 37", "Close each"),
    ("Café checkout", '"Café', "line 31", "Close the quote"),
    ("exposures.csv", r'"C:\data\x.csv"', "line 4", "single quotes"),
    ("events/*.parquet", "*.parquet", "line 9, sources.events.path", "starts with *"),
    ("timezone: ", "timezone:\u00a0", "line 1", "no-break space"),
    ("timezone:", "```yaml\ntimezone:", "line 1", "code fence"),
    ("exposures:", "---\nexposures:", "line 4", "second document"),
    ("  bought:", "  orders:", "line 20, metrics.orders", "already given on line 13"),
    ("value: amount", "value: !!python/name:len", "line 16, metrics.revenue.value", "tags are not supported"),
    ("value: amount", "<<: amount", "line 16, metrics.revenue", "alias of a mapping"),
    ("value: amount", "[a]: amount", "line 16, metrics.revenue", "a key must be a name"),
    ("value: amount", "value: &loop [*loop]", "line 16, metrics.revenue.value[0]", "no complete anchor"),
    ("value: amount", r'value: "\ud83d"', "line 16, metrics.revenue.value", "half of a character"),
    ("value: amount", "value: \0", "line 16", "control character"),
]
KEYS = [
    ("experiments:", "experiment:", "line 29, experiment", "Did you mean 'experiments'?"),
    ("value: amount", "vaule: amount", "line 16, metrics.revenue.vaule", "Did you mean 'value'?"),
    ("kind: sum", "knid: sum", "line 15, metrics.revenue.knid", "Did you mean 'kind'?"),
    ("weights: {control", "weight: {control", f"line 45, {PLAN}.phases[0].weight", "Did you mean 'weights'?"),
    ("cap: 500", "q: 0.5", "line 19, metrics.revenue.q", "it is for quantile"),
    ("id: event_id", "variant: arm", "line 10, sources.events.variant", "belongs under exposures"),
    ("    control: control\n", "", f"line 30, {PLAN}.control", "missing"),
    ("    kind: sum\n", "", "line 14, metrics.revenue", "has no `kind`"),
    ("treatment: 50", "treatment:50", f"line 32, {PLAN}.variants.treatment:50", "space after the colon"),
    ("value: visit_id", "value: coalesce(a, b)", "line 24, metrics.visits.b)", "quotes around the whole value"),
]
VALUES = [
    ("kind: sum", "kind: summ", "line 15, metrics.revenue.kind", "Did you mean 'sum'?"),
    ("goal: decrease", "goal: decreese", "line 25, metrics.load_time.goal", "Did you mean 'decrease'?"),
    ("Paris", "Pariss", "line 1, timezone", "Did you mean 'Europe/Paris'?"),
    ("cap: 500", "cap: -5", "line 19, metrics.revenue.cap", "more than 0"),
    ("cap: 500", "cap: off", "line 19, metrics.revenue.cap", "`none` or a number"),
    ("window: 7d", "window: 7", "line 18, metrics.revenue.window", "a number and a unit"),
    ("window: 7d", "window: 0d", "line 18, metrics.revenue.window", "more than 0"),
    ("q: 0.95", "q: 95", "line 26, metrics.load_p95.q", "less than 1"),
    ("mde: 2%", "mde: 2", f"line 38, {PLAN}.mde", "percent sign"),
    ("2026-03-02", "03/02/2026", f"line 34, {PLAN}.start", "year first"),
    ("control: control", "control:", f"line 33, {PLAN}.control", "has no value"),
    ("treatment: 50", "treatment: half", f"line 32, {PLAN}.variants.treatment", "takes a number"),
    ("treatment: 50", "treatment: nan", f"line 32, {PLAN}.variants.treatment", "finite"),
    (", treatment: 50", "", f"line 32, {PLAN}.variants", "at least 2"),
    ("{control: 50, treatment: 50}", "[control, treatment]", f"line 32, {PLAN}.variants", "{name: value}"),
    ("- order_value", "- {a: b}", f"line 42, {PLAN}.diagnostics[1]", "takes text"),
]
RELATIONS = [
    ("control: control", "control: Control", f"line 33, {PLAN}.control", "Did you mean 'control'?"),
    ("treatment: 50", "treatment: 50, Control: 1", f"line 32, {PLAN}.variants.Control", "the same as 'control'"),
    ("treatment: 50", "treatment: 50, ' ': 1", f"line 32, {PLAN}.variants. ", "blank"),
    ("control: 50", "control: 0", f"line 32, {PLAN}.variants", "'control', gets no units"),
    ("treatment: 50", "treatment: 0", f"line 32, {PLAN}.variants", "no treatment gets any"),
    ("treatment: 10", "treat: 10", f"line 45, {PLAN}.phases[0].weights.treat", "Did you mean 'treatment'?"),
    ("control: 90, ", "", f"line 45, {PLAN}.phases[0].weights", "'control', gets no units"),
    ("03-05T09:30", "03-01T23:00", f"line 45, {PLAN}.phases[0].start", "not after the start"),  # midnight in Paris
    ("03-05T09:30", "03-20T09:30", f"line 36, {PLAN}.end", "not after phase 1"),
    ("10}}]", "10}}, {start: 2026-03-04, weights: {control: 1, treatment: 1}}]", f"line 45, {PLAN}.phases[1].start",
     "not after phase 1"),
    ("[revenue]", "[revenu]", f"line 37, {PLAN}.oec[0]", "Did you mean 'revenue'?"),
    ("{load_time: 2%}", "{load: 2%}", f"line 39, {PLAN}.guardrails.load", "no metric 'load'"),
    ("{load_time: 2%}", "[load_time: 2%, load_time: 5%]", f"line 39, {PLAN}.guardrails", "listed twice"),
    ("- order_value", "- orders", f"line 42, {PLAN}.diagnostics[1]", "listed twice"),
    ("[country]", "[country, country]", f"line 44, {PLAN}.segments[1]", "listed twice"),
    ("[country]", SEGMENTS, f"line 44, {PLAN}.segments", f"at most {MAX_SEGMENTS}"),
    ("source: events", "source: event", "line 13, metrics.orders.source", "Did you mean 'events'?"),
    ("denominator: orders", "denominator: order", "line 22, metrics.order_value.denominator", "Did you mean 'orders'?"),
    ("numerator: revenue", "numerator: load_time", "line 22, metrics.order_value.numerator", "is a mean metric"),
    ("revenue: 1,", "basket: 1,", "line 27, metrics.value.weights.basket", "is a ratio metric"),
    ("revenue: 1,", "value: 1,", "line 27, metrics.value", "value -> value"),
    ("revenue: 1, orders: -2", "revenue: 0", "line 27, metrics.value.weights", "every weight is 0"),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "place", "words"), SYNTAX + KEYS + VALUES + RELATIONS)
def test_a_mistake_gives_one_message(refused, edited, old, new, place, words):
    [message] = refused(edited(old, new)).splitlines()
    assert message.startswith(f"twyman.yaml, {place}: ")
    assert words in message


def with_metrics(*lines, sources="{events: {path: a.csv}}", plan=""):
    metrics = "".join(f"  {line}\n" for line in lines)
    return f"sources: {sources}\nmetrics:\n{metrics}experiments: {{t: {{variants: {{a: 1, b: 1}}, control: a{plan}}}}}"


def test_several_mistakes_are_listed_in_the_order_of_the_file(refused, edited):
    message = refused(edited("mde: 2%", "mdee: 2%").replace("q: 0.95", "q: 95") + "timezon: UTC")
    assert [line.split(", ")[1] for line in message.splitlines()] == ["line 26", "line 38", "line 46"]


def test_a_long_list_of_mistakes_is_cut_short(refused):
    lines = refused(with_metrics(*(f"m{n}: {{kind: sum}}" for n in range(100)))).splitlines()
    assert (len(lines), lines[-1]) == (21, "... and 80 more.")


def test_an_inherited_mistake_is_shown_where_it_is_written(refused):
    message = refused("x-base: &base {kind: count, window: soon}\n" + with_metrics("n: {<<: *base}"))
    assert message.startswith("twyman.yaml, line 1, metrics.n.window: 'soon' is not a duration")


def test_the_end_follows_the_start(refused):
    assert "is not after the start" in refused(with_metrics(plan=", start: 2026-03-02, end: 2026-03-02"))


@pytest.mark.parametrize(("sources", "words"), [("{}", "there is no source"), ("{a: {}, b: {}}", "needs a `source`")])
def test_a_source_is_implied_only_when_there_is_one(refused, sources, words):
    assert words in refused(with_metrics("n: {kind: count}", sources=sources))


def test_a_cycle_is_spelt_out(refused):
    ring = [f"{name}: {{kind: composite, weights: {{{part}: 1}}}}" for name, part in ["ab", "bc", "ca"]]
    assert "a -> b -> c -> a" in refused(with_metrics(*ring))


def test_parts_nest_only_so_deep(loaded, refused):
    chain = ["m0: {kind: count}", *(f"m{n + 1}: {{kind: composite, weights: {{m{n}: 1}}}}" for n in range(1500))]
    assert len(loaded(with_metrics(*chain[: MAX_NESTING + 1])).project.metrics) == MAX_NESTING + 1
    [message] = refused(with_metrics(*chain)).splitlines()
    assert f"metrics.m{MAX_NESTING + 1}: its parts nest more than" in message


def aliases(levels, width):
    return "x-0: &0 [a]\n" + "".join(f"x-{n + 1}: &{n + 1} [{f'*{n} ,' * width}]\n" for n in range(levels))


UNUSABLE = {
    "empty": ("", "this is empty"),
    "comments": ("# to do\n", "this is empty"),
    "table": ("user_id,variant\n1,a\n", "this is not a spec"),
    "cp1252": ("a: 1\nb: Café au lait\n".encode("cp1252"), "line 2: this holds a control character, or is not UTF-8"),
    "version": ("%YAML 1.3\n---\na: 1", "says 1.2"),
    "escape": (r'a: "\UFFFFFFFF"', "escape is a character"),
    "large": (b"#" * (MAX_BYTES + 1), "at most 4 MiB"),
    "deep": ("a: " + "[" * 100_000, "nests more than"),
    "deep-aliases": (aliases(900, 1), "nests more than"),
    "many-aliases": (aliases(12, 10), "aliases written out"),
    "long-aliases": (f"a: &a {'x' * 100_000}\nb: [{'*a ,' * 1000}]", "aliases written out"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_an_unusable_file(refused, case):
    content, words = UNUSABLE[case]
    message = refused(content)
    assert message.startswith("twyman.yaml") and words in message


def test_a_no_break_space_that_makes_a_key_a_value_is_named(tmp_path):
    (tmp_path / "twyman.yaml").write_text("exposures:\n  path:\u00a0exposures.csv\n", encoding="utf-8")
    with pytest.raises(InputError, match="exposures: this holds a no-break space"):
        load(tmp_path / "twyman.yaml")
