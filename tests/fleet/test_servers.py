"""Two real servers on one PostgreSQL, under load, while things fail."""

import signal

from fleet.crowd import RAMPED, STEPS, crowd_on, tracks
from server.running import eventually
from services import seaweed


def state(server, key):
    return server.get(f"/v1/experiments/{key}").json()


def abort_across_a_failure(crowd, victim, survivor, key, how):
    """The victim takes the exposures and the survivor the errors, so neither's events show harm alone."""
    crowd.run(survivor, key)
    shown = crowd.exposures(survivor, key, 300)
    crowd.deliver(victim, shown + tracks("error", shown[::30]))
    victim.process.send_signal(how)
    crowd.deliver(survivor, tracks("error", shown[::2], "green"))
    eventually(lambda: state(survivor, key).get("state") == "aborted")
    eventually(lambda: not crowd.exposures(survivor, key, 1))


def require_each_move_once(crowd, server, aborted):
    eventually(lambda: state(server, "ramped")["share"] == 1)
    moves = [(each["action"], each["detail"].get("share")) for each in crowd.actions(server, "ramped")]
    assert moves == [("step", int(share[:-1]) / 100) for share in STEPS[1:]]
    for key in aborted:
        assert [each["action"] for each in crowd.actions(server, key)].count("abort") == 1


def test_servers_that_share_a_folder_survive_a_hang_and_the_death_of_a_follower(tmp_path, database):
    with crowd_on(tmp_path, database) as crowd:
        first, second = crowd.pair("data", "data")
        crowd.run(second, "ramped", RAMPED)
        with crowd.load("ramped"):
            eventually(lambda: crowd.actions(second, "ramped"))
            try:
                abort_across_a_failure(crowd, first, second, "hung", signal.SIGSTOP)
            finally:
                first.process.send_signal(signal.SIGCONT)
            eventually(lambda: "Another server has taken" in first.log and first.get("/v1/keys").is_success)
            assert crowd.leader() is second
            assert "twyman_chore_age" in second.get("/metrics").text
            assert "twyman_chore_age" not in first.get("/metrics").text

            # A follower shows what the leader's watch has counted.
            crowd.run(first, "counted", RAMPED | {"ramp": [{"share": "50%", "hold": "1s"}, {"share": "100%"}]})
            crowd.deliver(first, crowd.exposures(first, "counted", 7))
            eventually(lambda: "of which 14 have arrived" in str(state(first, "counted")["ramp"]))

            abort_across_a_failure(crowd, first, second, "killed", signal.SIGKILL)
            require_each_move_once(crowd, second, ["hung", "killed"])
        crowd.require_every_event_once()
        assert "Traceback" not in second.log, second.log


def test_servers_with_folders_of_their_own_and_s3_survive_the_death_of_the_leader(tmp_path, database):
    with seaweed.running() as store, crowd_on(tmp_path, database, store.location()) as crowd:
        first, second = crowd.pair("one", "other")
        crowd.run(second, "ramped", RAMPED)
        with crowd.load("ramped"):
            eventually(lambda: crowd.actions(second, "ramped"))
            abort_across_a_failure(crowd, first, second, "killed", signal.SIGKILL)
            require_each_move_once(crowd, second, ["killed"])
        crowd.require_every_event_once()
        assert second.get("/v1/experiments/killed/report").json()["verdicts"]["green"]["verdict"] == "abort"
        assert "Traceback" not in second.log, second.log


def test_assignment_carries_on_through_a_restart_of_the_database(tmp_path, postgres, database):
    def assigned(server, unit):
        answer = server.post("/ofrep/v1/evaluate/flags/checkout", sdk, context={"targetingKey": unit})
        return answer.raise_for_status().json()["value"]

    with crowd_on(tmp_path, database) as crowd:
        both = crowd.pair("data", "data")
        crowd.run(both[0], "checkout")
        sdk, revoked = both[0].key("sdk"), both[0].key("sdk")
        eventually(lambda: all(each.get("/v1/config", key).is_success for each in both for key in (sdk, revoked)))
        both[0].post(f"/v1/keys/{revoked.split('_')[2]}/revoke").raise_for_status()
        eventually(lambda: both[1].get("/v1/config", revoked).status_code == 401)
        config, variant = both[0].get("/v1/config", sdk).json(), assigned(both[0], "before")
        eventually(lambda: both[1].get("/v1/config", sdk).json() == config)
        crowd.deliver(both[1], shown := crowd.exposures(both[1], "checkout", 300))

        postgres.stop()
        try:
            for number, server in enumerate(both):
                eventually(lambda: server.http.get("/health?strict").status_code == 503)  # noqa: B023
                assert server.http.get("/health").raise_for_status().json()["status"] == "no database"
                assert server.get("/v1/config", sdk).json() == config and assigned(server, "before") == variant
                assert assigned(server, f"meanwhile-{number}") in ("control", "green")
                assert server.get("/v1/config", revoked).status_code == 401
                assert "twyman_database_up 0" in server.get("/metrics").text
                refusals = [
                    server.get("/v1/experiments"),
                    server.get("/v1/experiments/checkout/report"),
                    server.get("/v1/events/rejected"),
                    server.post("/v1/experiments/checkout/stop"),
                    server.post("/v1/events", events=tracks("view", shown[:1])),
                    server.http.get("/app/sign-in"),
                    server.http.get("/app/production/experiments", headers={"Cookie": "twyman_session=any"}),
                ]
                assert [each.status_code for each in refusals] == [503] * len(refusals)
                assert not any(postgres.folder in each.text for each in refusals[-3:])  # which anyone may see
        finally:
            postgres.start()

        for server in both:
            eventually(lambda: server.http.get("/health?strict").is_success)  # noqa: B023
        eventually(lambda: {"before", "meanwhile-0", "meanwhile-1"} <= set(crowd.stored("user_id")))
        crowd.deliver(both[0], tracks("error", shown[::2], "green"))
        eventually(lambda: all(state(each, "checkout").get("state") == "aborted" for each in both))
        eventually(lambda: all(each.get("/v1/config", sdk).json() != config for each in both))
        crowd.leader()
        crowd.require_every_event_once()
        units = both[1].get("/v1/experiments/checkout/report").json()["units"]
        assert sum(units.values()) == len(shown) + 3  # with those that OFREP assigned, each once
