def lossy(site, count, loss):
    units = site.newcomers(count)
    site.send(site.exposures({unit: arm for unit, arm in units.items() if arm != "new" or site.random.random() > loss}))


def test_lost_exposures_are_a_mismatch_once_they_are_overdue(site):
    site.start()
    lossy(site, 3000, 0.3)
    assert site.look(minutes=10).mismatch is None
    assert "expected" in site.look(minutes=10).mismatch.evidence


def test_an_arm_that_logs_nothing_is_waited_for_and_then_is_a_mismatch(site):
    site.start()
    lossy(site, 1000, 1)
    assert site.look(hours=1).mismatch is None
    assert site.look(hours=2).mismatch


def test_an_arm_that_reports_late_raises_no_alarm(site):
    site.start(oec=["requests"])
    waiting, everyone = [], {}
    for step in range(16):
        everyone |= (units := site.newcomers(600))
        events = site.exposures(units) + site.requests(everyone, control=0.2, new=0.2)
        waiting += [each for each in events if everyone[each["unit"]] == "new"]
        site.send([each for each in events if everyone[each["unit"]] == "control"])
        if step % 5 == 4:
            site.send(waiting)
            waiting = []
        vitals = site.look(minutes=10)
    assert (vitals.harms, vitals.mismatch) == ((), None)


def test_a_declared_lag_is_waited_for(site):
    site.start(top={"exposures": {"lag": "1d"}})
    lossy(site, 3000, 0.3)
    assert site.look(hours=20).mismatch is None
    assert site.look(hours=5).mismatch


def test_an_aborted_arm_is_no_mismatch_and_hides_none(site):
    site.start(variants={"control": 2, "new": 1, "bad": 1})
    site.visit(1000)
    site.serve(aborted=("bad",))
    del site.weights["bad"]
    site.visit(3000)
    assert site.look(hours=3).mismatch is None
    lossy(site, 3000, 0.7)
    assert site.look(hours=3).mismatch
