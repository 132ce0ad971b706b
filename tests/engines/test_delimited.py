import csv
import gzip
import io
import random

import pytest

from engines.reading import NUMBER, TEXT, holds, read, refusal, saved

CLEAN = "id,arm,spend\nu1,A,1250.5\nu2,B,0\nu3,A,3.25\nu4,B,8\n"
FIELDS = {"id": TEXT, "arm": TEXT, "spend": NUMBER}
ROWS = [("u1", "A", 1250.5), ("u2", "B", 0), ("u3", "A", 3.25), ("u4", "B", 8)]
SAVED_AS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "declared delimiter": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Checkout test, March\n\n" + CLEAN,
    "title as wide as the header": "Checkout, March, final\n\n" + CLEAN,
    "title wider than the header": "Checkout, March, web, final\n" + CLEAN,
    "padded title": '"Checkout, ""new""",,\n,,\n' + CLEAN,
    "facts above": "Report,Checkout\nFrom,2026-03-01\nRows,4\n" + CLEAN,
    "comments": "# a, b, c\n# exported; by hand\n" + CLEAN,
    "blank first lines": "\n\n" + CLEAN,
    "blank line under the header": CLEAN.replace("spend\n", "spend\n\n"),
    "empty rows": CLEAN.replace("u3", "\n,,\n , ,\nu3") + ",,\n",
    "empty rows of other widths": CLEAN.replace("u3", ",\n  \n,,,,\nu3"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "rows end in a delimiter": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "header ends in a delimiter": CLEAN.replace("spend", "spend,"),
    "unnamed index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "numbered rows": "".join(f"{n or '#'},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "repeated header": CLEAN.replace("u3", "\ufeffid,arm,spend\nu3"),
    "years as names": "Title\n" + "".join(f"{line},2025,2026\n" for line in CLEAN.splitlines()),
    "unused duplicates": "".join(f"{line},x,x\n" for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it(tmp_path, form):
    path = saved(tmp_path / "t.csv", SAVED_AS[form])
    assert read(path, FIELDS) == ROWS
    assert path.read_bytes() == SAVED_AS[form].encode()


@pytest.mark.parametrize("form", ["clean", "title", "mixed line ends"])
def test_gzip(tmp_path, form):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(SAVED_AS[form].encode()))
    assert read(tmp_path / "t.csv.gz", FIELDS) == ROWS


def test_a_cut_gzip_file_is_refused(tmp_path):
    text = "id,y\n" + "".join(f"u{n},{n}\n" for n in range(50_000))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode())[:-500])
    assert "incomplete" in refusal(tmp_path / "t.csv.gz", {"y": NUMBER})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("rows_before", [0, 30_000])
def test_another_encoding_must_be_named(tmp_path, encoding, rows_before):
    path = saved(tmp_path / "t.csv", "id,place\n" + "u,x\n" * rows_before + "v,Zürich\n" + "w,x\n", encoding)
    assert "--encoding" in refusal(path, {"place": TEXT})
    assert ("Zürich",) in read(path, {"place": TEXT}, encoding=encoding)


def test_an_unknown_encoding_is_refused(tmp_path):
    assert "'ansi-x' is not an encoding" in refusal(saved(tmp_path / "t.csv", CLEAN), encoding="ansi-x")


def test_types_and_quotes_that_first_appear_far_down(tmp_path):
    path = saved(tmp_path / "t.csv", "id,y\n" + "1,0\n" * 30_000 + '007,9.99\n"a,\nb",2\n')
    rows = read(path, {"id": TEXT, "y": NUMBER})
    assert len(rows) == 30_002 and ("007", 9.99) in rows and ("a,\nb", 2) in rows


@pytest.mark.parametrize("rest", ["A,3,x\nB,4,x\nA,5,x\nB,6,x\n", "A\nB,4\n", "A,3,\nB,4\n", 'A,"3\nB,4\n', 'A,"3"x\n'])
def test_a_malformed_row_is_refused_by_line(tmp_path, rest):
    assert "t.csv, line 4" in refusal(saved(tmp_path / "t.csv", "arm,y\nA,1\nB,2\n" + rest), {"arm": TEXT})


def test_lines_are_counted_through_titles_and_quoted_line_ends(tmp_path):
    path = saved(tmp_path / "t.csv", 'Title\n\nnote,y\n"a\nb",1\n\nc,2\nd,oops\n')
    assert "line 8" in refusal(path, {"y": NUMBER})


def test_a_stray_word_in_an_early_row_does_not_make_it_the_header(tmp_path):
    assert "line 2" in refusal(saved(tmp_path / "t.csv", "id,arm,y\nu1,A,oops\nu2,B,2\n"), {"y": NUMBER})


def test_a_duplicate_name_is_refused_when_it_is_needed(tmp_path):
    assert "2 columns named 'y'" in refusal(saved(tmp_path / "t.csv", "arm,y,y\nA,1,2\n"), {"y": NUMBER})


def test_names_that_differ_in_case_are_two_columns(tmp_path):
    assert read(saved(tmp_path / "t.csv", " y ,Y\n1,2\n"), {"Y": NUMBER}) == [(2,)]


def test_a_row_whose_wanted_cells_are_empty_is_kept(tmp_path):
    assert read(saved(tmp_path / "t.csv", "id,arm,y\n,,5\n"), {"id": TEXT, "arm": TEXT}) == [(None, None)]


def test_a_header_alone_has_no_rows(tmp_path):
    assert read(saved(tmp_path / "t.csv", "id,arm,spend\n"), FIELDS) == []


@pytest.mark.parametrize("text", ["", "\n \n", "\ufeff"])
def test_an_empty_file_is_refused(tmp_path, text):
    assert "t.csv is empty" in refusal(saved(tmp_path / "t.csv", text))


@pytest.mark.parametrize(
    "footer", ["Total,,9", ",Grand total,9", "Total,A,4\nTotal,B,5", "Exported by Kim,,", "4 rows"]
)
@pytest.mark.parametrize("repeats", [0, 5000])
def test_a_footer_is_refused_by_line(tmp_path, footer, repeats):
    path = saved(tmp_path / "t.csv", CLEAN + "u5,A,1\n" * repeats + footer + "\n")
    assert f"line {6 + repeats}:" in refusal(path, FIELDS)


def test_a_value_named_total_is_no_footer(tmp_path):
    assert len(read(saved(tmp_path / "t.csv", "event,y\n" + "view,1\ntotal,2\n" * 10), {"y": NUMBER})) == 20


def test_a_long_cell(tmp_path):
    path = saved(tmp_path / "t.csv", f"note,y\n{'x' * 3_000_000},1\nz,2\n")
    assert read(path, {"y": NUMBER}) == [(1,), (2,)]


def test_limits(tmp_path):
    assert "line 2 is longer" in refusal(saved(tmp_path / "t.csv", "a,b\n" + "x" * 2**24))
    assert "16,384 columns" in refusal(saved(tmp_path / "t.csv", ",".join(f"c{n}" for n in range(16_385))))


def test_a_thousand_columns(tmp_path):
    names = [f"m{n}" for n in range(1000)]
    path = saved(tmp_path / "t.csv", ",".join(names) + "\n" + ",".join(map(str, range(1000))) + "\n")
    assert set(holds(path).values()) == {"NUMBER"}
    assert read(path, dict.fromkeys(names, NUMBER)) == [tuple(range(1000))]


@pytest.mark.parametrize("seed", range(20))
def test_any_text_that_a_csv_writer_saves_reads_back(tmp_path, seed):
    draw = random.Random(seed)
    rows = [(f"u{n}", "x" + "".join(draw.choices(",;|\t\"'\\\n# é1", k=draw.randrange(6))) + "z") for n in range(250)]
    stream = io.StringIO()
    writer = csv.writer(
        stream,
        delimiter=draw.choice(",;\t|"),
        lineterminator=draw.choice(["\n", "\r\n"]),
        quoting=draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows([*draw.choice([[], [["Title"], []]]), ("id", "note"), *rows])
    assert read(saved(tmp_path / "t.csv", stream.getvalue()), {"id": TEXT, "note": TEXT}) == sorted(rows, key=repr)
