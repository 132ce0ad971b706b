"""Write one input of `benchmarks.inputs`: FOLDER KIND SUFFIX IDS ROWS FILES COLUMNS."""

import json
import sys
import zipfile
from pathlib import Path

import duckdb
import openpyxl  # type: ignore[import-untyped]
import pyarrow.csv
import pyarrow.parquet

EVENTS_A_USER = 10
METRICS = {
    "orders": {"kind": "count", "where": "event = 'purchase'"},
    "revenue": {"kind": "sum", "value": "amount", "where": "event = 'purchase'"},
    "searched": {"kind": "conversion", "where": "event = 'search'"},
}
PLAN = {"variants": {"control": 50, "treatment": 50}, "control": "control", "start": "2026-03-02", "oec": ["revenue"]}


def main(folder: Path, kind: str, suffix: str, ids: str, rows: int, files: int, columns: int) -> None:
    (folder / "events").mkdir(parents=True)
    duckdb.execute("CREATE MACRO draw(i, salt) AS (hash(hash(i) // 2 + salt) >> 11) / 2 ** 53")
    duckdb.execute(f"CREATE MACRO id(i) AS {'md5(i::VARCHAR)::UUID::VARCHAR' if ids == 'uuid' else 'i + 1000'}")
    duckdb.execute("CREATE MACRO moment(days) AS TIMESTAMP '2026-03-02' + to_seconds((days * 86400)::INT)")
    unit = """id(i) AS user_id, if(draw(i, 0) < 0.5, 'control', 'treatment') AS variant,
        ['US', 'DE', 'Côte d''Ivoire', 'Korea, Republic of'][(i % 4 + 1)::INT] AS country"""
    if kind == "table":
        further = "".join(f", (hash(i * 9973 + {n}) % 9000 / 100)::DOUBLE AS metric_{n}" for n in range(columns))
        values = """(draw(i, 1) < 0.1)::INT AS bought, bought * round(-30 * ln(draw(i, 2)), 2) AS revenue,
            ceil(-3 * ln(draw(i, 3)))::INT AS visits"""
        _write(f"SELECT {unit}, {values}{further} FROM range({rows}) r(i)", [folder / f"users.{suffix}"])
        return
    users = rows // EVENTS_A_USER
    _write(f"SELECT {unit}, moment(7 * draw(i, 1)) AS timestamp FROM range({users}) r(i)", [folder / f"users.{suffix}"])
    events = f"""SELECT id(floor({users} * draw(i, 2))::INT) AS user_id, moment(14 * i / {rows}) AS timestamp,
        ['view', 'view', 'search', 'purchase'][(hash(i) % 4 + 1)::INT] AS event, '/item/' || i % 977 AS page,
        if(event = 'purchase', round(-30 * ln(draw(i, 3)), 2), NULL) AS amount FROM range({rows}) r(i)"""
    _write(events, [folder / "events" / f"{n:05}.{suffix}" for n in range(files)])
    logs = {"exposures": {"path": f"users.{suffix}"}, "sources": {"events": {"path": "events"}}}
    (folder / "twyman.yaml").write_text(json.dumps(logs | {"metrics": METRICS, "experiments": {"test": PLAN}}))


def _write(query: str, paths: list[Path]) -> None:
    if paths[0].suffix == ".xlsx":
        _write_workbook(query, paths[0])
    elif len(paths) == 1:
        duckdb.execute(f"COPY ({query}) TO '{paths[0]}'")
    else:
        table = pyarrow.table(duckdb.sql(query))
        size = len(table) // len(paths)
        for n, path in enumerate(paths):
            rows = table.slice(n * size, size)
            if path.suffix == ".jsonl":
                path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows.to_pylist()))
            else:
                (pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table)(rows, path)


def _write_workbook(query: str, path: Path) -> None:
    """openpyxl would take a minute over the cells, so it writes only what surrounds them."""
    duckdb.execute(f"CREATE OR REPLACE TABLE rows AS {query}")
    kinds = {name: kind for name, kind, *_ in duckdb.execute("DESCRIBE rows").fetchall()}
    book, empty = openpyxl.Workbook(), path.with_suffix(".empty")
    book.active["A1"].number_format = "yyyy-mm-dd hh:mm:ss"  # becomes style 1
    book.save(empty)
    forms = {
        "VARCHAR": """'<c t="inlineStr"><is><t>' || {} || '</t></is></c>'""",
        "TIMESTAMP": """'<c s="1"><v>' || (epoch({}) / 86400 + 25569) || '</v></c>'""",
    }
    cells = [
        forms.get(kind, "coalesce('<c><v>' || {} || '</v></c>', '<c/>')").format(name) for name, kind in kinds.items()
    ]
    header = [forms["VARCHAR"].format(repr(name)) for name in kinds]
    lines = duckdb.execute(f"SELECT concat({', '.join(header)}) UNION ALL SELECT concat({', '.join(cells)}) FROM rows")
    sheet = "".join(f"<row>{line}</row>" for (line,) in lines.fetchall())
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in source.namelist():
            is_sheet = name.endswith("sheet1.xml")
            target.writestr(
                name, f"<worksheet><sheetData>{sheet}</sheetData></worksheet>" if is_sheet else source.read(name)
            )
    empty.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4], *map(int, sys.argv[5:]))
