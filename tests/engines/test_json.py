import gzip
import json

import pytest

from engines.reading import BOOLEAN, INSTANT, NUMBER, TEXT, holds, instant, read, refusal, saved

OBJECTS = [
    {"id": 7.0, "at": "2026-03-02T10:00:00+02:00", "props": {"amount": 1.234, "new": True}, "tags": ["a"]},
    {"id": "007", "at": 1772445600, "props": {"amount": "2,5"}},
    {"id": 'say "é"', "at": None, "props": None},
]
FIELDS = {"id": TEXT, "at": INSTANT, "props.amount": NUMBER, "props.new": BOOLEAN}
ROWS = [
    ("007", instant(2026, 3, 2, 10), 2.5, None),
    ("7", instant(2026, 3, 2, 8), 1.234, True),
    ('say "é"', *[None] * 3),
]
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
SAVED_AS = {
    "lines": LINES,
    "windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "old mac": LINES.replace("\n", "\r"),
    "array": json.dumps(OBJECTS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "keys in another case": LINES.replace('"id": "007"', '"ID": "007"'),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_json_as_programs_save_it(tmp_path, form):
    assert read(saved(tmp_path / "t.json", SAVED_AS[form]), FIELDS) == ROWS


def test_gzip_and_another_encoding(tmp_path):
    (tmp_path / "t.ndjson.gz").write_bytes(gzip.compress(LINES.encode()))
    assert read(tmp_path / "t.ndjson.gz", FIELDS) == ROWS
    assert "--encoding" in refusal(saved(tmp_path / "t.jsonl", LINES, "utf-16"))
    assert read(tmp_path / "t.jsonl", FIELDS, encoding="utf-16") == ROWS


def test_nested_keys_are_columns(tmp_path):
    columns = holds(saved(tmp_path / "t.jsonl", LINES))
    assert list(columns) == ["id", "at", "props.amount", "props.new", "tags"]
    assert (columns["props.amount"], columns["props.new"], columns["tags"]) == ("NUMBER", "BOOLEAN", "OTHER")


def test_a_key_that_first_appears_far_down(tmp_path):
    path = saved(tmp_path / "t.jsonl", '{"id": 1}\n' * 30_000 + '{"id": 2, "a/b.c": 9.99}\n')
    assert holds(path)["a/b.c"] == "NUMBER"
    assert (9.99,) in read(path, {"a/b.c": NUMBER})


def test_a_long_id_keeps_its_digits(tmp_path):
    assert read(saved(tmp_path / "t.jsonl", '{"id": 12345678901234567890123}'), {"id": TEXT}) == [
        ("12345678901234567890123",)
    ]


@pytest.mark.parametrize("line", ['{"y": 3', "[3]", '{"y": "oops"}', '{"y": [3]}'])
def test_a_bad_line_is_named(tmp_path, line):
    path = saved(tmp_path / "t.jsonl", f'{{"y": 1}}\n\n{line}\n{{"y": 2}}\n')
    assert "t.jsonl, line 3" in refusal(path, {"y": NUMBER})


def test_a_bad_item_of_an_array_is_named(tmp_path):
    assert "t.json, row 2" in refusal(saved(tmp_path / "t.json", '[{"y": 1}, {"y": "oops"}]'), {"y": NUMBER})
