"""Switchbacks, from logs and on a server."""

import json
import re
import time
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twyman
from js.support import node
from server.running import eventually, running
from server.support import spec as server_spec
from twyman.designs.switchbacks import schedule
from twyman.errors import InputError
from twyman.simulate.designs import Wish, write
from twyman_sdk import Client

START, HOUR = pd.Timestamp("2025-03-03"), pd.Timedelta(hours=1)
VARIANTS = {"control": 1, "treatment": 1}
DESIGN = {"kind": "switchback", "block": "1h", "washout": "10m"}


def drawn(blocks, salt="pepper"):
    first = int(START.timestamp()) // 3600
    return schedule(salt, VARIANTS, range(first, first + blocks))


def hourly(variants, **keys):
    """The same five people come in every block: once in the washout, and once after it."""
    levels = np.random.default_rng(0).normal(10, 1, len(variants))
    rows = [
        (f"u{person}", START + block * HOUR + pd.Timedelta(minutes=minute), variant, amount)
        for block, variant in enumerate(variants)
        for person in range(5)
        for minute, amount in ((5, 1000), (30, levels[block]))
    ]
    frame = pd.DataFrame(rows, columns=["user_id", "timestamp", "variant", "amount"])
    plan = {"variants": VARIANTS, "control": "control", "start": "2025-03-03", "oec": "spend", "design": DESIGN}
    spec = {
        "sources": {"events": {}},
        "metrics": {"spend": {"kind": "sum", "value": "amount", "cap": "none", "window": "7d"}},
        "experiments": {"x": plan | keys},
    }
    return spec, {"exposures": frame.drop(columns="amount"), "events": frame.drop(columns="variant")}, levels


def finding(report, check):
    return next(each for each in report.findings if each.check == check)


def test_whole_blocks_are_compared_without_their_washouts():
    spec, frames, levels = hourly(drawn(11), salt="pepper")
    report = twyman.analyze(spec, frames=frames, as_of=START + 10.75 * HOUR)
    treated, result = np.array(drawn(10)) == "treatment", report.result("spend")
    theirs = stats.ttest_ind(levels[:10][treated], levels[:10][~treated], equal_var=False)
    assert (result.raw.p_value, result.estimate.p_value) == pytest.approx((theirs.pvalue,) * 2, rel=0.02)
    assert (result.units.pending, [each.left_out for each in report.inputs]) == (5, [{"in a washout": 55}] * 2)
    assert [finding(report, each).status for each in ("srm", "multiple_variants")] == ["pass", "pass"]
    assert any("closes the `window` of spend" in each for each in report.notes)
    assert [each.values for each in report.switchback.stretches[:2]] == [
        {variant: pytest.approx(level)} for variant, level in zip(drawn(2), levels, strict=False)
    ]

    def t(arms):
        sides = levels[:10][arms], levels[:10][~arms]
        if not min(map(len, sides)):
            return 0
        return abs(sides[0].mean() - sides[1].mean()) / sum(x.var() / max(len(x) - 1, 1) for x in sides) ** 0.5

    every = [t(np.array(each)) >= t(treated) - 1e-9 for each in product((False, True), repeat=10)]
    assert (report.tests[0].p_value, report.tests[0].null.draws) == (pytest.approx(np.mean(every)), 1024)


@pytest.mark.parametrize(
    ("variants", "keys", "status", "words"),
    [
        (drawn(24, "other"), {"salt": "pepper"}, "block", "do not follow the schedule"),
        (drawn(24, "other"), {}, "pass", "taken on trust"),
        (drawn(24, "x"), {}, "pass", "got the variant that its salt draws"),
        (list(VARIANTS) * 12, {}, "block", "alternation is not randomisation"),
    ],
)
def test_the_schedule_is_replayed(variants, keys, status, words):
    spec, frames, _ = hourly(variants, **keys)
    found = finding(twyman.analyze(spec, frames=frames), "srm")
    assert (found.status, words in found.message) == (status, True)


def test_cities_that_switch_together_are_not_more_coins():
    spec, frames, _ = hourly(drawn(24), design=DESIGN | {"by": "city"})
    frames["exposures"]["city"] = "near " + frames["exposures"].user_id
    assert "same variant in every block" in finding(twyman.analyze(spec, frames=frames), "srm").message


@pytest.mark.parametrize(("people", "status"), [(["u0"], "pass"), (["u0", "u1"], "block")])
def test_a_wrong_clock_voids_no_block_but_mixed_blocks_do(people, status):
    spec, frames, _ = hourly(
        drawn(240), salt="pepper", permutations=100, exclude=[{"units": ["u4"], "reason": "Ours."}]
    )
    rows = frames["exposures"]
    wrong = rows.user_id.isin(people) & ((rows.timestamp < START + HOUR) | (status == "block"))
    rows.loc[wrong, "variant"] = rows.variant[wrong].map({"control": "treatment", "treatment": "control"})
    report = twyman.analyze(spec, frames=frames)
    assert (finding(report, "multiple_variants").status, sum(report.units.values())) == (status, 240)
    assert sum(report.exclusions[0].units.values()) == 240


def test_refusals():
    spec, frames, _ = hourly(drawn(12))
    spec["metrics"]["spend"]["delay"] = "1d"
    with pytest.raises(InputError, match="`delay` of spend outlasts the 50 minutes"):
        twyman.analyze(spec, frames=frames)
    with pytest.raises(InputError, match="earlier block's variant"):
        twyman.analyze(hourly(drawn(12), covariates="age")[0], frames=frames)


def test_a_washout_recovers_what_carryover_hides_under_a_plan(tmp_path):
    path = write(Wish("switchback", days=7, units=20_000, lift=0.6, spillover=0.4, correlation=0.3), tmp_path)
    text, lifts = re.sub(r"end: .*|diagnostics: .*", "", path.read_text()) + "    duration: 7d\n", []
    for washout in ("48m", "0m"):
        path.write_text(text.replace("48m", washout))
        report = twyman.analyze(path)
        lifts.append(report.result("bookings").estimate.lift)
        assert report.verdicts["treatment"].verdict == "ship" and report.tests[0].p_value < 0.001
    assert lifts == pytest.approx([0.6, 0.32], abs=0.1)


def test_both_sdks_expose_again_once_the_washout_is_over():
    variants = [{"name": name, "end": end} for name, end in (("a", 5000), ("b", 10000))]
    entry = {"hash": 2, "state": "running", "salt": "s", "control": "a", "version": 1, "variants": variants}
    config = {"format": 1, "experiments": {"x": entry | {"groups": {"block": 60, "washout": 10}}}}
    seconds, events, now = [600, 605, 610, 650, 661], [], 0
    with Client(config=config, sink=events.extend, clock=lambda: now) as client:
        for now in seconds:  # noqa: B007
            client.assign("x", "u")
    script = """
        let now = 0;
        const events = [];
        const client = new Client({ config: given.config, sink: (sent) => events.push(...sent), clock: () => now });
        for (const each of given.seconds) (now = each * 1000), client.assign("x", "u");
        await client.close();
        show(events.map((each) => each.time));
    """
    assert [each["time"] for each in events] == node(script, {"config": config, "seconds": seconds}) == [600, 610, 661]


def test_a_real_server_reports_the_blocks_that_it_served(tmp_path):
    with running(tmp_path / "data") as server:
        server.apply(server_spec(design={"kind": "switchback", "block": "1s", "by": "city"}, guardrails=[]))
        server.post("/v1/experiments/checkout/start").raise_for_status()
        with Client(url=server.url, key=server.key("sdk")) as client:
            assert client.wait_until_ready(60)
            blocks, until = set(), 0
            for _ in range(2):
                for n in range(60):
                    until = client.assign("checkout", f"u{n}", {"city": f"c{n % 20}"}).until
                    blocks.add((until, n % 20))
                    if n % 7 < 3:
                        client.track("purchase", f"u{n}", value=10)
                eventually(lambda end=until: time.time() > end)
        report = json.loads(server.command("report", "checkout", "--json").stdout)
    assert sum(report["units"].values()) == len(blocks)
    assert {each["check"]: each["status"] for each in report["findings"]}["multiple_variants"] == "pass"
    assert any("its salt draws" in each["message"] for each in report["findings"])
    assert report["switchback"]["stretches"] and report["tests"][0]["p_value"] is None
    assert report["results"][0]["raw"]["control"] > 0


def test_markets_of_unequal_size_do_not_drown_the_lift():
    rng, first = np.random.default_rng(0), int(START.timestamp()) // 3600
    rows = [
        (city, START + block * HOUR, variant, size * rng.normal(1.1 if variant == "treatment" else 1, 0.03))
        for city, size in ((1, 100), (2, 300), (3, 2000))
        for block, variant in enumerate(schedule("pepper", VARIANTS, range(first, first + 40), str(city)))
    ]
    frame = pd.DataFrame(rows, columns=["city", "timestamp", "variant", "amount"])
    spec = hourly([], design={"kind": "switchback", "block": "1h", "by": "city"}, permutations=999)[0]
    spec |= {"exposures": {"unit": "city"}, "sources": {"events": {"unit": "city"}}}
    del spec["metrics"]["spend"]["cap"]
    report = twyman.analyze(spec, frames={"exposures": frame, "events": frame})
    low, high = report.result("spend").estimate.lift_interval
    assert 0.05 < low < 0.1 < high < 0.15
    assert report.tests[0].p_value < 0.01 and "capped" not in report.to_text()


def test_a_run_past_its_plan_replays_the_draws_up_to_the_planned_end():
    spec, frames, _ = hourly(drawn(30), salt="pepper", duration="1d", permutations=100, oec="spend,median")
    spec["metrics"]["median"] = {"kind": "quantile", "value": "amount", "q": 0.5}
    ended, later = (twyman.analyze(spec, frames=frames, as_of=START + hours * HOUR) for hours in (24, 30))
    assert [each.null.dealt for each in later.tests] == [24, 24]
    assert [each.statistic for each in later.tests] == pytest.approx([each.statistic for each in ended.tests])
