import gzip
import json

import numpy as np
import pandas as pd
import pytest

import twyman
from cli.support import run
from history.pasts import SE, noise, save, summaries, summary
from twyman import InputError
from twyman.stats.shrinkage import fit_prior


def test_a_report_counts_as_its_saved_json_does(tmp_path):
    report = twyman.analyze(summary("win", y=0.04), summary=True, oec="y")
    assert twyman.history([report]).to_dict() == twyman.history(save(tmp_path, "win", 0.04)).to_dict()


def test_a_summary_is_read_as_the_options_say(tmp_path):
    summaries(y=[0.04]).to_csv(tmp_path / "past.csv", encoding="utf-16")
    done = run("history", "past.csv", "--encoding", "utf-16", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["experiments"] == 1


def test_a_summary_that_cannot_be_judged_is_named():
    notes = twyman.history(summaries(y=[0.01, np.nan])).notes
    assert notes[-1].startswith("Not judged") and notes[-1].endswith("e1.")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    save(folder, "win", 0.04, prediction=0.1)
    save(folder, "win", 0.09, file="z-earlier", units=5000)
    save(folder, "borderline", 0.022, prediction=0.02)
    save(folder, "flat", 0.001)
    save(folder, "renamed", 0.001)
    save(folder, "loss", -0.05)
    save(folder, "again", 0.031, replicates="borderline")
    save(folder, "held", 0.035, holdout_of="win")
    save(folder, "same", 0.05, is_aa=True)
    save(folder, "broken", 0.06, verdict="invalid")
    save(folder, "young", 0.002, verdict="continue")
    return folder


def test_what_counts_and_what_is_left_out(folder):
    review = twyman.history(folder)
    assert (review.experiments, review.follow_ups) == (4, 2)
    left_out = review.left_out
    assert (left_out.aa_tests, left_out.invalid, left_out.running) == (("same",), ("broken",), ("young",))
    assert left_out.duplicates == ("renamed", "win")
    assert (review.outcomes.win_share, review.outcomes.flat_share, review.outcomes.loss_share) == (0.5, 0.25, 0.25)


def test_an_idea_is_launched_once_and_promises_less_than_was_seen(folder):
    [impact] = twyman.history(folder).impact
    assert impact.launches == 2 and impact.observed == pytest.approx(1.04 * 1.031 - 1)
    assert impact.interval[0] < impact.expected < impact.observed and not impact.has_prior


def test_a_result_stands_beside_its_prediction_and_its_follow_ups(folder):
    review = twyman.history(folder)
    entries = {entry.experiment: entry for entry in review.results}
    assert (entries["win"].prediction, entries["win"].lift.observed) == pytest.approx((0.1, 0.04))
    later = {name: [(each.kind, round(each.lift, 3)) for each in entries[name].follow_ups] for name in entries}
    assert later == {"win": [("holdout", 0.035)], "borderline": [("replication", 0.031)], "flat": [], "loss": []}
    assert "1 lay within the interval, 1 above it" in review.to_text()


def test_the_prior_is_fitted_to_twenty_or_more():
    lifts = 2 * noise(0, 20)
    [record] = twyman.history(summaries(y=lifts)).metrics
    expected = fit_prior(np.log1p(lifts), SE * np.sqrt((1 + (1 + lifts) ** -2) / 2))
    assert record.prior.weights == pytest.approx(expected.weights) and record.prior.scale == pytest.approx(SE, 0.02)
    assert 0 < record.prior.typical_lift < record.prior.large_lift
    assert twyman.history(summaries(y=lifts[:19])).metrics[0].prior is None


def test_the_expected_total_is_near_the_truth_and_the_observed_is_not():
    truth = noise(1, 300)
    review = twyman.history(summaries(y=truth + noise(2, 300)))
    [impact] = review.impact
    shipped = sorted(review.results, key=lambda entry: -entry.lift.observed)[: impact.launches]
    real = np.prod([1 + truth[int(entry.experiment[1:])] for entry in shipped]) - 1
    assert impact.has_prior and impact.interval[0] < real < impact.interval[1] < impact.observed


def test_agreement_must_exceed_shared_noise():
    truth, luck = 3 * noise(3, 60), noise(4, 60)
    real = summaries(later=truth + luck, proxy=truth + noise(5, 60), errors=truth, rival=-truth)
    readings = {each.metric: each.agreement for each in twyman.history(real, long_term="Later").metrics}
    assert readings.pop("later") is None and readings["proxy"].same > 10 > readings["proxy"].opposite
    assert {name: each.reading for name, each in readings.items()} == {
        "proxy": "agrees", "errors": "opposes", "rival": "opposes",
    }  # fmt: skip
    assert twyman.history(summaries(later=luck, twin=luck), long_term="later").metrics[1].agreement.reading == "unclear"
    few = twyman.history(summaries(later=truth[:5], twin=truth[:5]), long_term="later")
    assert few.metrics[1].agreement.reading == "too few"


def test_summaries_take_the_options_that_fit_them(tmp_path):
    for name, frame in {"one": summary("", wait=-0.05, y=0), "two": summary("", y=0.01, x=0)}.items():
        frame.drop(columns="experiment").to_csv(tmp_path / f"{name}.csv", index=False)
    assert twyman.history(tmp_path).outcomes.unjudged == 2
    outcomes = twyman.history(tmp_path / "*.csv", oec="wait", goals="wait=decrease").outcomes
    assert (outcomes.wins, outcomes.unjudged) == (1, 1)
    with pytest.raises(InputError, match=r"--oec: no summary has 'wiat'. Did you mean 'wait'"):
        twyman.history(tmp_path, oec="wiat")


def test_one_unusable_summary_does_not_spoil_the_rest():
    skewed = summary("skewed", y=0.1).assign(units=[20_000, 10_000])
    review = twyman.history(pd.concat([summary("fine", y=0.1), summary("bare", y=0).assign(variance=None), skewed]))
    assert (review.outcomes.wins, review.outcomes.unjudged, review.left_out.invalid) == (1, 1, ("skewed",))


def test_reports_may_be_compressed_or_utf16(tmp_path):
    path = save(tmp_path, "one", 0.04)
    (tmp_path / "two.json.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.write_text(path.read_text(), encoding="utf-16")
    assert twyman.history(tmp_path).left_out.duplicates == ("one",)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "x.json, line 1: this report is damaged"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "not a report with"),
        (lambda text: text.replace('"p_value"', '"p"'), r"results\[0\].estimate.p_value: this is missing"),
        (lambda text: '[{"a": 1}]', "x.json is not a summary"),
    ],
)
def test_a_damaged_report_is_refused_by_name(tmp_path, damage, message):
    path = save(tmp_path, "x", 0.04)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=message):
        twyman.history(tmp_path)


def test_other_refusals(folder, tmp_path):
    for arguments, options, message in [
        (tmp_path, {}, "no past experiments"),
        (tmp_path / "gone", {}, "does not exist"),
        (folder, {"long_term": "yy"}, "--long-term: .* Did you mean 'y'"),
        (folder, {"oec": "y"}, "--oec is for summaries"),
    ]:
        with pytest.raises(InputError, match=message):
            twyman.history(arguments, **options)


def test_text_fits_and_names_stay_text():
    name = "[bold]\x1b[2J" + "長い名前" * 30
    frame = pd.concat([summaries(y=noise(6, 45), x=noise(7, 45)), summary(name, y=0.05)])
    text = twyman.history(frame, oec="y", long_term="x").to_text()
    assert "\x1b" not in text and "[bold]" in text and "--json has 6 more" in text
    assert max(len(line) + sum(not letter.isascii() for letter in line) for line in text.splitlines()) <= 100


def test_the_command(folder):
    text, document = (run("history", *sorted(folder.iterdir()), *options) for options in ([], ["--json"]))
    assert text.returncode == document.returncode == 0 and "History of 4 experiments" in text.stdout
    assert json.loads(document.stdout) == twyman.history(folder).to_dict()
