"""JavaScript gives the answers of the shared vectors, and of the Python SDK."""

import json
import random
import re

from js.support import SDK, node
from sdk.support import with_exposures
from sdk.test_vectors import VECTORS, Store
from twyman_sdk.assignment import REASONS
from twyman_sdk.conditions import NUMBER_OPERATORS, OPERATORS, TEXT_OPERATORS
from twyman_sdk.rules import Rules

ANSWERS = """
    const found = [];
    for (const { config, key, unit, attributes, store, draw, time = 0 } of given.cases) {
        const exposures = [];
        const sink = (events) => exposures.push(...events);
        const client = new Client({ config: given.configs[config], sink, clock: () => 1000 * time, onProblem() {} });
        const sticky = store && { get: (_, run) => store[run], set: (_, run, variant) => (store[run] = variant) };
        Math.random = () => draw;
        const { variant, enrolled, reason, value, params, until } = client.assign(key, unit, attributes, { sticky });
        await client.close();
        found.push({ variant, enrolled, reason, value, params, store, until: until && until / 1000,
                     exposures: exposures.map(({ type, id, time, ...rest }) => rest) });
    }
    show(found);
"""
TEXTS = ["US", "us", "", "2.10", "2.9.1", "v2.10-beta.2", "2.10-10", "10", "10\n", "true", "é", "😀x", "a@b", "٣"]
VALUES = [*TEXTS, 0, 10, -3, 2.5, 1e21, True, None, ["US", 10], [], {"a": 1}, "😀" * 256, "x" * 257, "\ud800"]
NAMES = ["country", "app", "workEmail", "badge", "constructor", "__proto__", "account_id"]


def test_the_vectors_cases():
    cases = [case | {"config": 0} for case in VECTORS["cases"]]
    assert node(ANSWERS, {"configs": [VECTORS["config"]], "cases": cases}) == [case["expect"] for case in cases]


def test_the_vectors_buckets_conditions_and_names():
    script = """
        import { createHash } from "node:crypto";
        import { targetingOf } from "./src/conditions.js";
        import { bucketer, unitText } from "./src/hashing.js";
        import { isPersonal } from "./src/segments.js";
        import { sha256 } from "./src/sha256.js";
        for (const { salt, unit, bucket } of given.buckets) assert.equal(bucketer(salt)(unitText(unit)), bucket);
        for (const each of given.conditions) {
            const met = targetingOf([{ ...each, attribute: "x" }])({ attributes: { x: each.attribute } });
            assert.equal(met, each.met, JSON.stringify(each));
        }
        for (const [name, personal] of Object.entries(given.personal)) assert.equal(isPersonal(name), personal, name);
        for (const letter of ["x", "é", "用", "😀"]) for (let length = 0; length < 300; length++) {
            const text = letter.repeat(length), digest = createHash("sha256").update(text).digest();
            sha256(text).forEach((word, at) => assert.equal(word, digest.readInt32BE(4 * at)));
        }
    """
    node(script, VECTORS)


def targeting(draw):
    def operand(operator):
        if operator in TEXT_OPERATORS:
            return draw.sample(TEXTS, 3)
        return draw.choice([0, 2.5, 10] if operator in NUMBER_OPERATORS else ["2.10", "2.10-beta.10", "10"])

    operators = draw.sample(list(OPERATORS), draw.choice([0, 0, 1]))
    return [
        {"attribute": draw.choice([*NAMES, "user_id"]), "operator": each, "value": operand(each)} for each in operators
    ]


def configuration(draw):
    def entry(states, optional, **fields):
        optional |= {"unit": "account_id", "holdouts": [draw.choice(["e0", "e0", "e1", "f0"])]}
        fields |= {"hash": 1, "salt": f"é{draw.random()}", "state": draw.choice(states)}
        fields |= {name: value for name, value in optional.items() if draw.random() < 0.2}
        return fields | {draw.choice(list(fields)): None} if draw.random() < 0.05 else fields

    def experiment():
        ends = [*sorted(draw.sample(range(10_001), 2)), 10_000]
        variants = [
            {"name": name, "end": end, "params": {"n": [end]}, "aborted": draw.random() < 0.1}
            for name, end in zip("abc", ends, strict=True)
        ]
        gates = {
            name: {"salt": name, "ranges": [sorted(draw.sample(range(10_001), 2))]} for name in ("layer", "traffic")
        }
        optional = gates | {
            "sticky": True,
            "warm_up": True,
            "requests": 5000,
            "segments": NAMES[2:4],
            "overrides": {"7": "b"},
        }
        states = ["running"] * 9 + ["shipped", "stopped", "draft", "server_only"]
        own = entry(states, optional, version=2, control="a", winner="c", variants=variants, targeting=targeting(draw))
        return own | {"hash": 2, "groups": groups()} if draw.random() < 0.4 else own

    def groups():
        names = draw.sample([*TEXTS, "-3", "0"], 12)
        lists = {"assigned": {"a": names[:4], "c": names[4:8]}}
        kinds = [{}, lists, lists | {"mixed": names[8:]}, lists | {"paired": True}, {"block": 60, "offset": 7}]
        return draw.choice([{"block": 3600}, *({"by": draw.choice(NAMES)} | each for each in kinds)])

    def flag():
        rules = [
            {"targeting": targeting(draw), "share": draw.choice([3000, 10_000]), "variant": name, "value": [name]}
            for name in draw.sample(["on", "off"], 2)
        ]
        return entry(["enabled"] * 5 + ["disabled"], {}, default=[], rules=rules)

    experiments = {f"e{n}": experiment() for n in range(4)}
    return {"format": 1, "private_attributes": ["badge"], "experiments": experiments, "flags": {"f0": flag()}}


def test_random_configurations_and_ids_agree_with_python():
    draw = random.Random(5)
    configs, cases, expected = [configuration(draw) for _ in range(300)], [], []
    for index, config in enumerate(configs):
        rules = Rules(config, draw=lambda: cases[-1]["draw"], clock=lambda: cases[-1]["time"])
        for _ in range(10):
            text = "".join(draw.choices("ab0é用😀:", k=draw.randrange(1, 90)))
            unit = draw.choice([text, text, text, draw.randrange(-(2**52), 2**52), 7, draw.choice(VALUES)])
            attributes = {name: draw.choice(VALUES) for name in draw.sample(NAMES, 6)}
            case = {
                "config": index,
                "key": draw.choice([*rules.keys, "toString"]),
                "unit": unit,
                "time": draw.randrange(2 * 10**9),
                "attributes": attributes,
            }
            kept = {each.run: draw.choice("abz") for each in rules.running.values() if draw.random() < 0.2}
            store = Store(kept) if draw.random() < 0.5 else None
            cases.append(case | {"draw": draw.random()} | ({} if store is None else {"store": kept}))
            answer, events = with_exposures(rules, case["key"], unit, attributes, store)
            found = {name: getattr(answer, name) for name in ("variant", "enrolled", "reason", "value", "params")}
            found["exposures"] = [{k: v for k, v in each.items() if k not in ("type", "id", "time")} for each in events]
            found |= {"until": answer.until} if answer.until else {}
            expected.append(found | ({} if store is None else {"store": store}))
    assert {each["reason"] for each in expected} == set(REASONS) - {"no_config", "error"}
    for case, found, wanted in zip(cases, node(ANSWERS, {"configs": configs, "cases": cases}), expected, strict=True):
        assert found == wanted, (case, configs[case["config"]])


def test_the_package_stands_alone_and_its_types_name_every_reason():
    assert not [name for name in json.loads((SDK / "package.json").read_text()) if "ependencies" in name]
    types = (SDK / "index.d.ts").read_text()
    assert [reason for reason in REASONS if f'"{reason}"' not in types] == []


def test_the_manual_and_the_types_name_every_option():
    source = (SDK / "src" / "client.js").read_text()
    options = re.findall(r"\w+", re.search(r"const \{(.*)\} = options", source)[1]) + re.findall(r"(\w+): \d", source)
    manual, types = (SDK.parents[1] / "docs" / "javascript-sdk.md").read_text(), (SDK / "index.d.ts").read_text()
    assert len(options) > 10
    assert [name for name in options if f"`{name}`" not in manual or f" {name}?:" not in types] == []
