from datetime import date, datetime

import openpyxl

from engines.reading import INSTANT, NUMBER, TEXT, holds, instant, read, refusal, saved

TABLE = [["id", "y"], ["u1", 1], ["u2", 2]]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def test_stored_and_typed_cells_under_a_title(tmp_path):
    rows = [
        [None, "Checkout test"],
        [],
        [None, "id", "y", "at", "new"],
        [None, 7, 1.234, datetime(2026, 3, 2, 10, 30), True],
        [],
        [None, "007", "2,5", date(2026, 3, 2), False],
    ]
    path = workbook(tmp_path, data=rows)
    assert holds(path) == {"id": "NUMBER", "y": "NUMBER", "at": "TIME", "new": "BOOLEAN"}
    assert read(path, {"id": TEXT, "y": NUMBER, "at": INSTANT, "new": TEXT}, timezone="Europe/Paris") == [
        ("007", 2.5, instant(2026, 3, 1, 23), "false"),
        ("7", 1.234, instant(2026, 3, 2, 9, 30), "true"),
    ]


def test_the_one_table_among_notes_is_plain(tmp_path):
    path = workbook(tmp_path, notes=[["Read me"], ["Exported in March"]], hidden=TABLE[:2], data=TABLE)
    assert read(path, {"y": NUMBER}) == [(1,), (2,)]


def test_two_tables_need_a_sheet(tmp_path):
    path = workbook(tmp_path, March=TABLE, April=TABLE[:2])
    assert "'March' and 'April'" in refusal(path) and "--sheet" in refusal(path)
    assert read(path, {"y": NUMBER}, sheet="april") == [(1,)]
    assert "Did you mean 'April'" in refusal(path, sheet="Aprl")


def test_a_bad_cell_and_a_total_are_named(tmp_path):
    assert "sheet 'data', cell B4" in refusal(workbook(tmp_path, data=[*TABLE, ["u3", "oops"]]), {"y": NUMBER})
    assert "sheet 'data', row 4" in refusal(workbook(tmp_path, data=[*TABLE, ["Total", 3]]))


def test_a_header_alone_has_no_rows(tmp_path):
    assert read(workbook(tmp_path, data=TABLE[:1]), {"y": NUMBER}) == []


def test_a_damaged_workbook_is_refused(tmp_path):
    assert "t.xlsx cannot be read as a workbook" in refusal(saved(tmp_path / "t.xlsx", "not a workbook"))
