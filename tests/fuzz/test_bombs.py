"""Small files and expressions that once ended the process, lost a row, or took time without bound."""

import io
import zipfile
from datetime import date

import pytest

from benchmarks import refusals
from engines.reading import NUMBER, TEXT, read, refusal
from engines.test_workbook import workbook
from fuzz.damage import cases, scrambled, survives
from twyman.errors import InputError
from twyman.query.expression import parse

ROWS = b"arm,y\n" + b"a,1\nb,2\n" * 200


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", lambda: ROWS + b"a," + b"1" * 40 * 2**20, "line 402 is longer"),
        ("t.csv.gz", lambda: refusals.bomb(ROWS + b"a,", b"1", 40) + b"never reached", "line 402 is longer"),
        ("t.csv", lambda: ROWS[:14] + b"a," + b"1" * 10**6 + b"x", "line 4"),
        ("t.jsonl.gz", lambda: refusals.bomb(b'{"y": 1}\n{"y": "', b"x", 100), "line 2 is longer"),
        ("t.jsonl", lambda: b'{"y":1}\n' * 300 + b'{"y":' * 10**6 + b"1" + b"}" * 10**6, "line 301 .* too deeply"),
    ],
    ids=["last line", "gzip", "digits", "json line", "json depth"],
)
def test_a_huge_cell_is_refused_by_its_line(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content())
    with pytest.raises(InputError, match=words):
        read(tmp_path / name, {"y": NUMBER})


def test_a_stray_value_in_a_workbook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = refusals.workbook([b'<c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c>'])
    assert "column XFD and row 1,048,576" in refusal(tmp_path / name)


def test_a_scrambled_workbook(tmp_path):
    path = workbook(tmp_path, data=[["id", "arm"], [1, "a"], [2.5, date(2026, 3, 2)]])
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist() if "docProps" not in name}  # which holds the time

    def packed(changed):
        with zipfile.ZipFile(whole := io.BytesIO(), "w") as book:
            for name, raw in (parts | changed).items():
                book.writestr(zipfile.ZipInfo(name), raw, zipfile.ZIP_DEFLATED)
        return whole.getvalue()

    def rows(raw):
        path.write_bytes(raw)
        return read(path, {"arm": TEXT})

    whole = packed({})
    assert rows(whole)
    pieces = [b"0", b"9", b"A", b"-", b"99999", b"e99", b"<", b'"']
    for random in cases(10):
        name, start = random.choice([name for name in parts if "sheet" in name]), random.randrange(len(whole))
        survives(rows, packed({name: scrambled(random, parts[name], pieces)}))
        survives(rows, whole[:start] + random.randbytes(2) + whole[start + 2 :])


@pytest.mark.parametrize("text", ["array[" * 30 + "y" + "]" * 30, "struct(" * 30 + "y" + ")" * 30, "y ->> '$..a'"])
def test_an_expression_is_refused(text):
    with pytest.raises(InputError, match=r"not a SQL expression|not allowed"):
        parse(text)
