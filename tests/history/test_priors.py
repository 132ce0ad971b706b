import pandas as pd
import pytest

import twyman
from history.pasts import noise, summaries, summary

NOW = summary("now", y=0.03)


def expected(history, data=NOW):
    return twyman.analyze(data, summary=True, oec="y", history=history).result("y").estimate


def test_the_history_shapes_the_expected_lift_and_nothing_else():
    barren, plain, fertile = (
        expected(each) for each in (summaries(y=noise(0, 60)), None, summaries(y=6 * noise(0, 60)))
    )
    assert barren.expected_lift < plain.expected_lift < fertile.expected_lift
    assert (barren.outlook.past_experiments, plain.outlook.past_experiments) == (60, 0)
    assert barren.interval == plain.interval == fertile.interval


def test_an_experiment_does_not_shape_its_own_prior():
    others = summaries(y=noise(0, 20))
    assert expected(pd.concat([others, summary("now", y=0.5)])) == expected(others)
    uneven = NOW.assign(units=[20_001, 20_000])
    assert expected([others, uneven.assign(experiment="renamed")], uneven) == expected(others, uneven)


def test_nor_when_its_file_is_spelt_another_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summaries(y=noise(0, 20)).to_csv("past.csv", index=False)
    NOW.drop(columns="experiment").to_csv("now.csv", index=False)
    assert expected(tmp_path, "./now.csv").outlook.past_experiments == 20


def test_a_short_history_says_so(tmp_path):
    for history in (summaries(y=noise(0, 19)), tmp_path):
        report = twyman.analyze(NOW, summary=True, oec="y", history=history)
        assert any("fewer than 20 other experiments" in note for note in report.notes)


def test_the_history_is_never_overwritten(tmp_path):
    summaries(y=noise(0, 2)).to_csv(path := tmp_path / "past.csv", index=False)
    with pytest.raises(twyman.InputError, match="is an input"):
        twyman.analyze(NOW, summary=True, history=tmp_path).write_results(path)
