import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engines.reading import INSTANT, INTEGER, NUMBER, TEXT, holds, instant, read, refusal, saved

FIELDS = {"id": TEXT, "y": NUMBER}


def test_a_folder_matches_columns_by_name_and_skips_what_is_not_data(tmp_path):
    saved(tmp_path / "logs/a.csv", "id,y\nu1,1.5\n")
    saved(tmp_path / "logs/deep/b.csv", "Y;extra;ID\n2,5;x;u2\n")
    saved(tmp_path / "logs/c.jsonl", '{"id": "u3"}\n')
    pq.write_table(pa.table({"y": [4], "id": [4]}), tmp_path / "logs/part-0")
    for name in ("_SUCCESS", ".a.csv", "~$a.xlsx", "README.txt", "twyman.yaml", "_temporary/a.csv"):
        saved(tmp_path / "logs" / name, "id,y\nhidden,9\n")
    saved(tmp_path / "logs/empty.csv", "")
    assert read(tmp_path / "logs", FIELDS) == [("4", 4), ("u1", 1.5), ("u2", 2.5), ("u3", None)]
    assert list(holds(tmp_path / "logs")) == ["id", "y", "extra"]


def test_a_glob(tmp_path):
    for name in ("e1.csv", "sub/e2.csv", "other.csv", "_temporary/e3.csv"):
        saved(tmp_path / name, f"id,y\n{name},1\n")
    assert read(tmp_path / "x", {"id": TEXT}, path="**/e*.csv") == [("e1.csv",), ("sub/e2.csv",)]
    assert read(tmp_path / "x", {"id": TEXT}, path=str(tmp_path / "e*.csv")) == [("e1.csv",)]


@pytest.mark.parametrize("name", ["t[1].csv", "t*.csv", "t?.csv", "it's {a,b}.csv"])
def test_a_name_that_looks_like_a_pattern_is_that_file(tmp_path, name):
    saved(tmp_path / "t1.csv", "id,y\nwrong,0\n")
    assert read(saved(tmp_path / name, "id,y\nu1,1\n"), FIELDS) == [("u1", 1)]


def test_the_file_at_fault_is_named(tmp_path):
    saved(tmp_path / "logs/a.csv", "id,y,z\nu1,1,1\n")
    saved(tmp_path / "logs/b.csv", "id,y,z\nu2,1,1\nu3,oops,1\n")
    saved(tmp_path / "logs/c.csv", "id,y\nu4,1\n")
    assert "b.csv, line 3" in refusal(tmp_path / "logs", FIELDS)
    assert "c.csv has no column 'z'" in refusal(tmp_path / "logs", {"z": NUMBER})


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_folders_named_key_and_value_give_columns(tmp_path, suffix):
    for n, folder in enumerate(["day=2026-03-02/place=S%C3%A3o", "day=2026-03-03/place=__HIVE_DEFAULT_PARTITION__"]):
        path = saved(
            tmp_path / "logs" / folder / f"p.{suffix}", f"n,k\n{n},1\n" if suffix == "csv" else f'{{"n": {n}}}'
        )
        if suffix == "parquet":
            pq.write_table(pa.table({"n": [n]}), path)
    rows = read(tmp_path / "logs", {"n": INTEGER, "day": INSTANT, "place": TEXT})
    assert rows == [(0, instant(2026, 3, 2), "São"), (1, instant(2026, 3, 3), None)]
    assert holds(tmp_path / "logs")["day"] == "TIME"


def test_many_files(tmp_path):
    for n in range(300):
        saved(tmp_path / f"logs/{n}.csv", f"id,y\nu{n},{n}\n")
    assert sum(y for _, y in read(tmp_path / "logs", FIELDS)) == sum(range(300))


def test_paths_that_lead_to_no_data(tmp_path):
    saved(tmp_path / "results.csv", "id,y\n")
    saved(tmp_path / "delta/_delta_log/0.json", "{}")
    (tmp_path / "bare").mkdir()
    assert "Did you mean 'results.csv'" in refusal(tmp_path / "result.csv")
    assert "No file matches" in refusal(tmp_path / "*.parquet")
    assert "no data files" in refusal(tmp_path / "bare")
    assert "Delta table" in refusal(tmp_path / "delta")
    assert "Unpack" in refusal(saved(tmp_path / "t.zip", "PK"))
