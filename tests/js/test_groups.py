"""A switchback in Node."""

from js.support import node
from sdk.support import configured
from twyman.designs.switchbacks import schedule


def test_each_block_has_its_exposure_and_its_end_is_announced():
    script = """
        let now = 0, changes = 0;
        const events = [], stored = new Map(), sink = (batch) => events.push(...batch);
        const options = { sink, sticky: new CacheStore(stored), clock: () => now, onChange: () => changes++ };
        const client = new Client({ config: given, ...options });
        for (; now < 20 * 3600e3; now += 1800e3) client.assign("exp", "u1", { hub_id: 7 });
        now += 3600e3 - 5;
        for (const unit of ["u2", "u3"]) assert.equal(client.assign("exp", unit, { hub_id: 7 }).until, now + 5);
        await until(() => changes);
        await client.close();
        assert.deepEqual([changes, stored.size], [1, 0]);
        show(events.filter((each) => each.unit === "u1").map((each) => [each.time, each.variant, each.attributes]));
    """
    found = node(script, configured(design={"kind": "switchback", "block": "1h", "by": "hub_id"}))
    drawn = schedule("exp", {"a": 1, "b": 1}, range(20), "7")
    assert found == [[3600 * block, variant, {"hub_id": "7"}] for block, variant in enumerate(drawn)]
