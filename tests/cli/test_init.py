import csv
import shlex
from pathlib import Path

import pytest

import twyman
from cli.support import run
from twyman.api.init import write_spec
from twyman.simulate import Scenario, write
from twyman.spec.load import load

SPEC = Path("twyman.yaml")
USERS = range(200)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, header, rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def exposures(name="exposures.csv", variants=("treatment", "control"), users=USERS):
    rows = [(f"u{n}", "2026-03-02 09:00:00", variants[n % len(variants)], "ABC"[n % 3]) for n in users]
    return save(name, ["user_id", "timestamp", "variant", "country"], rows)


def events(name="events.csv", names=("view", "purchase")):
    rows = [
        (f"u{n}", "2026-03-03 10:00:00", event, n + 1 if event == "purchase" else "")
        for place, event in enumerate(names)
        for n in USERS[:: 2 * place + 1]
    ]
    return save(name, ["user_id", "timestamp", "event", "amount"], rows)


def init(*files, out=SPEC, **spelling):
    return write_spec(files, out, spelling, lambda _: None)


def test_a_simulated_folder_gives_a_spec_that_runs():
    write(Scenario(units=2000), Path("shop"))
    assert "Left out: shop/truth.json" in init("shop")
    project = load(SPEC).project
    [plan] = project.experiments.values()
    assert (project.exposures.path, plan.segments) == ("shop/exposures.parquet", ("country", "device"))
    assert project.metrics["purchase_amount"].kind == "sum" and project.metrics["page_view_ms"].goal == "decrease"
    assert twyman.analyze(SPEC).verdicts["treatment"].verdict == "undecided"


def test_the_commented_suggestions_work():
    init(events(), exposures())
    text = SPEC.read_text()
    for key in ("end", "duration", "oec", "guardrails"):
        text = text.replace(f"# {key}:", f"{key}:")
    SPEC.write_text(text)
    _, plan = load(SPEC).experiment(None)
    assert (plan.oec, plan.planned_days, plan.control) == (("purchase_rate",), 14, "control")


def test_weights_are_equal_whatever_the_split_so_a_mismatch_shows():
    init(exposures(variants=("control", "new", "new", "new")), events())
    assert twyman.analyze(SPEC).blocked


def test_unusual_columns_and_several_experiments():
    rows = [(n, "2026-03-02", key, f"9{n % arms}") for key, arms in [("007", 2), ("b", 3), ("c", 1)] for n in USERS]
    save("a.csv", ["visitorId", "created_at", "experiment_id", "variation_id"], rows)
    save("b.csv", ["uuid", "visitor_id", "ts", "version"], [(f"e{n}", n % 90, "2026-03-03", "v1") for n in USERS])
    advice = init("a.csv", "b.csv")
    project = load(SPEC).project
    assert list(project.experiments) == ["007", "b"] and project.sources["b"].id == "uuid"
    assert "'c' has 1 variant" in advice and "--experiment=007" in advice
    assert "do not say which is the control" in SPEC.read_text()
    assert twyman.analyze(SPEC, experiment="007").units == {"90": 100, "91": 100}


def test_an_id_that_would_drop_events_is_not_used():
    rows = [(f"u{n}", f"x{n}", f"2026-03-0{day}") for n in USERS for day in (3, 4)]
    init(exposures(), save("clicks.csv", ["user_id", "uuid", "timestamp"], rows))
    assert load(SPEC).project.sources["clicks"].id is None


def test_shell_expanded_parts_become_one_pattern_relative_to_the_spec():
    parts = [exposures(f"logs/seen-0{n}.csv", users=USERS[n * 100 : n * 100 + 100]) for n in (0, 1)]
    Path("specs").mkdir()
    init(*parts, events("logs/events_a.csv"), events("logs/events_b.csv"), out="specs" / SPEC)
    project = load("specs" / SPEC).project
    assert (project.exposures.path, project.sources["events"].path) == ("../logs/seen-*.csv", "../logs/events_*.csv")
    assert sum(twyman.analyze("specs").units.values()) == 200


def test_a_tree_of_partitions_is_named_by_its_folder():
    init(exposures(), *(events(f"events/day={day}/data_0.csv") for day in (3, 4)))
    project = load(SPEC).project
    assert project.sources["events"].path == "events" and "day" not in project.metrics


def test_a_damaged_part_of_a_log_is_refused():
    Path("events2.csv").write_bytes(b"\x1f\x8b broken")
    with pytest.raises(twyman.InputError, match=r"events2\.csv"):
        init(exposures(), events("events1.csv"), "events2.csv")


def test_a_pattern_never_takes_in_a_file_that_was_not_named():
    names = [events(f"events{n}.csv") for n in range(3)]
    init(exposures(), *names[:2])
    assert [source.path for source in load(SPEC).project.sources.values()] == names[:2]


def test_logs_that_only_their_names_tell_apart_stay_apart():
    names = [save(f"{name}.csv", ["user_id", "timestamp"], [("u1", "2026-03-03")]) for name in ("clicks", "orders")]
    init(exposures(), *names)
    assert {"clicks_count", "orders_rate"} <= set(load(SPEC).project.metrics)


def test_one_log_can_hold_both_exposures_and_events():
    rows = [(n, f"2026-03-0{day}", "ab"[n % 2], "click") for n in USERS for day in (2, 3)]
    init(save("log.csv", ["user_id", "timestamp", "variant", "event"], rows))
    assert twyman.analyze(SPEC).result("click_count").raw.control == 2


@pytest.mark.parametrize("text", ["it's", 'a"b\\', "x: {y}, #z", "two\nlines: 1", "null", "結帳\u2028!", "' OR '1'='1"])
def test_users_text_survives_yaml_and_sql(text):
    init(exposures(variants=("control", text)), events(names=("view", text)))
    report = twyman.analyze(SPEC)
    assert report.units == {"control": 100, text: 100}
    assert report.result(report.metrics[2].name).raw.control == pytest.approx(0.34)


def test_a_column_name_stays_inside_its_comment():
    init(exposures(), save("e.csv", ["user_id", "timestamp", "x\nbroken: ["], [("u1", "2026-03-03", "a")]))
    assert load(SPEC).project.sources


def test_a_table_gets_the_command_to_run():
    save("my results.csv", ["user_id", "variant", "spend"], [(n, "ab"[n % 2], n % 7) for n in USERS])
    done = run("init", "my results.csv")
    assert done.returncode == 0 and not SPEC.exists()
    assert shlex.split(done.stderr.splitlines()[-1]) == ["Next:", "twyman", "analyze", "my results.csv"]


def test_it_never_overwrites():
    SPEC.write_text("mine")
    with pytest.raises(twyman.InputError, match="never overwritten"):
        init(exposures(), events())
    assert SPEC.read_text() == "mine"


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (lambda: [events()], {}, "Name the exposure log"),
        (lambda: [exposures()], {}, "Name the event logs"),
        (lambda: [exposures(variants=["control"]), events()], {}, "has 1 variant"),
        (lambda: [exposures(), "evnts.csv"], {}, "does not exist"),
        (lambda: [exposures(), events()], {"dates": "ymd"}, "--dates"),
        (lambda: [exposures(), events()], {"out": Path("no/twyman.yaml")}, "cannot be written"),
    ],
)
def test_refusals_name_the_cure(files, options, message):
    with pytest.raises(twyman.InputError, match=message):
        init(*files(), **options)
    assert not SPEC.exists()
