"""What a `where` or a `value` may hold, and how the rest is refused."""

import pyarrow.csv
import pytest

import twyman
from analysis import expressions
from analysis.expressions import ANSWERS, METRICS
from analysis.support import spec

SPEC = """\
exposures: {{}}
sources:
  events: {{}}
metrics:
  mine:
    kind: sum
    where: |-
      {where}
    value: |-
      {value}
experiments:
  trial: {{variants: {{A: 1, B: 1}}, control: A, end: 2026-03-16}}
"""


@pytest.fixture(scope="module")
def from_frames():
    return expressions.answers(METRICS)


@pytest.fixture(scope="module")
def from_text(tmp_path_factory):
    frames, path = expressions.frames(), tmp_path_factory.mktemp("text") / "events.csv"
    pyarrow.csv.write_csv(frames.pop("events"), path)
    report = twyman.analyze(spec(METRICS, sources={"events": {"path": str(path)}}), frames=frames, reveal=True)
    return {row.metric: row.raw.control for row in report.results}


@pytest.mark.parametrize("name", METRICS)
def test_an_expression_means_the_same_on_typed_columns_and_on_text(from_frames, from_text, name):
    assert (from_frames[name], from_text[name]) == pytest.approx((ANSWERS[name], ANSWERS[name]))


def refusal(folder, where="true", value="amount"):
    (folder / "twyman.yaml").write_text(SPEC.format(where=where, value=value))
    with pytest.raises(twyman.InputError) as caught:
        twyman.analyze(folder / "twyman.yaml", frames=expressions.frames())
    return str(caught.value)


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("items IN (SELECT 1)", "not allowed"),
        ("EXISTS (SELECT 1 FROM read_csv('other.csv'))", "not allowed"),
        ("url IN 'other.csv'", "not allowed"),
        ("read_text('other.csv') = url", "not allowed"),
        ("current_setting('threads') = 1", "not allowed"),
        ("random() < 0.5", "not allowed"),
        ("timestamp < now()", "not allowed"),
        ("sum(amount) > 1", "not allowed"),
        ("row_number() OVER () = 1", "not allowed"),
        ("items = ?", "not allowed"),
        ("items = 1; SELECT 1", "not"),
        ("(items = 1", "brackets"),
        ("event = ‘buy’", "single quotes"),
        ("event = buy", "single quotes: 'buy'"),
        ('event = "buy"', "single quotes: 'buy'"),
        ("evnt = 'buy'", "Did you mean 'event'?"),
        ("amount + 1", "not a condition"),
        ("event IN ('buy', 'Buy')", "letter case"),
        pytest.param("(" * 400 + "true" + ")" * 400, "brackets", id="deep"),
        pytest.param(" OR ".join(f"items = {n}" for n in range(200)), "Use IN", id="long"),
    ],
)
def test_a_refused_condition_names_its_line(tmp_path, where, words):
    message = refusal(tmp_path, where=where)
    assert words in message
    assert "twyman.yaml, line 7" in message


@pytest.mark.parametrize(
    ("value", "words"), [("amout", "Did you mean 'amount'?"), ("max(amount)", "not allowed"), ("*", "not")]
)
def test_a_refused_value_names_its_line(tmp_path, value, words):
    message = refusal(tmp_path, value=value)
    assert words in message
    assert "twyman.yaml, line 9" in message


def test_text_that_is_no_number_is_refused_with_its_column(tmp_path):
    assert "'url'" in refusal(tmp_path, value="url")
