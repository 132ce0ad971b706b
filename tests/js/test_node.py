"""The client in real Node, against a stand-in server that can fail on demand."""

import pytest

from js.support import node
from sdk.support import KEY, Collector, configured

CLIENT = """
    const problems = [];
    const made = (more) => new Client({ ...given, onProblem: (each) => problems.push(each), ...more });
"""


@pytest.fixture
def collector():
    server = Collector()
    server.run = lambda script: node(CLIENT + script, {"url": server.url, "key": KEY, "config": configured()})
    yield server
    server.stop()


def test_a_natural_exit_delivers_and_each_exposure_is_logged_once(collector):
    collector.run("""
        const client = made({ flushInterval: 1e9 }), cart = { items: 1 };
        for (const unit of [42, "42", 42n]) client.assign("exp", unit, { country: "US", email: "kim@example.org" });
        client.assign("exp", "unseen", null, { expose: false });
        client.track("purchase", 42, 12.5, { cart });
        cart.items = 2;
        client.link("visitor", 42);
    """)
    exposure, track, link = collector.stored.values()
    assert (exposure["unit"], exposure["attributes"], link["alias"]) == ("42", {"country": "US"}, "visitor")
    assert (track["value"], track["properties"], "sequence" in track) == (12.5, {"cart": {"items": 1}}, False)


def test_an_upload_is_dated_by_the_clock_of_its_events(collector):
    collector.run('made({ clock: () => 1234500 }).track("view", "u1");')
    assert [(body["sent_at"], body["events"][0]["time"]) for body in collector.uploads] == [(1234.5, 1234.5)]


def test_a_server_that_hangs_does_not_hold_the_process_and_the_loss_is_told(collector):
    collector.answering.clear()
    [problem] = collector.run("""
        made({ closeTimeout: 50 }).track("view", "u1");
        process.on("exit", () => show(problems));
    """)
    assert "undelivered (1 dropped)" in problem


def test_retries_keep_their_ids_and_batches_are_split_by_bytes(collector):
    collector.script = [(503, {}), (429, {"Retry-After": "1"}), (307, {"Location": "/elsewhere"})]
    status = collector.run("""
        const client = made();
        for (let n = 0; n < 100; n++) client.track("view", n, null, { text: "é".repeat(10_000) });
        assert.ok(await client.flush(50_000));
        show(client.status());
    """)
    assert (status["sent"], status["dropped"], len(collector.events("track"))) == (100, 0, 100)
    assert all(each["events"] == collector.uploads[0]["events"] for each in collector.uploads[:4])


def test_every_event_is_sent_or_reported(collector):
    collector.script = [(400, {})]
    status = collector.run("""
        const client = made({ queueSize: 10 }), circle = {};
        client.assign("exp", "u1");
        assert.equal(await client.flush(50_000), false);
        client.assign("exp", "u1");
        circle.self = circle;
        const deep = JSON.parse("[".repeat(70) + "]".repeat(70));
        for (const bad of [circle, { deep }, { text: "x".repeat(40_000) }]) client.track("view", "u1", 1, bad);
        for (let n = 0; n < 24; n++) client.track("view", "u1");
        await client.close();
        show(client.status());
    """)
    assert (status["sent"], status["dropped"], len(collector.events("exposure"))) == (10, 19, 1)
    assert sum(each["count"] for each in collector.events("dropped") if each["unit"] == "u1") == 19


def test_the_last_good_configuration_serves_on(collector):
    collector.poll_reply = (200, {}, b'{"format": 2}')
    assert collector.run("""
        const client = made({ pollInterval: 10 }), late = made({ config: undefined });
        await until(() => problems.length === 2);
        show([client.assign("exp", "u1").reason, late.assign("exp", "u1", {}, { default: "a" }).reason]);
    """) == ["assigned", "no_config"]


def test_nothing_is_thrown():
    script = """
        const fail = () => { throw Object.create(null); };
        const odd = [undefined, null, NaN, 1.5, "", "exp", Symbol(), [], () => {}, { get x() { fail(); } }];
        const sticky = { get: fail };
        for (const first of odd) {
            const names = ["url", "key", "sink", "sticky", "overrides", "queueSize"];
            const strange = Object.fromEntries(names.map((name) => [name, first]));
            for (const options of [strange, { config: first }, { config: given, sink() {} }]) {
                const client = new Client({ ...options, closeTimeout: 0, onProblem: fail });
                for (const second of odd) {
                    assert.ok(client.assign(first, second, second, second).reason);
                    client.track(first, second, first, second);
                    client.link(first, second, second);
                }
                await client.flush(0);
                await client.close();
            }
        }
        show(new Client({ config: given, sink() {}, sticky }).assign("exp", "u1"));
    """
    answer = node(script, configured())
    assert (answer["reason"], answer["variant"], answer["enrolled"]) == ("error", "a", False)


def test_a_tester_forces_a_variant_without_enrolment_and_a_store_outlasts_sign_in():
    script = """
        const tester = new Client({ config: given, sink() {}, overrides: { exp: "b", draft: "x", flag: true } });
        tester.assign("exp", "u1").params.sizes.push(9);
        const { reason, enrolled, params } = tester.assign("exp", "u1");
        assert.deepEqual([reason, enrolled, params, tester.status().queued], ["override", false, { sizes: [2] }, 0]);
        assert.deepEqual([tester.assign("draft").variant, tester.assign("flag").value], ["x", true]);

        const client = new Client({ config: given, sink() {}, sticky: new CacheStore(new Map()) });
        for (let n = 0; n < 30; n++) {
            const before = client.assign("exp", `visitor-${n}`).variant;
            client.link(`visitor-${n}`, n);
            assert.equal(client.assign("exp", n).variant, before);
        }
    """
    node(script, configured(params={"a": {"sizes": [1]}, "b": {"sizes": [2]}}))
