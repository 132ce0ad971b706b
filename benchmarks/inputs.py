"""Time each shape of input at two sizes, beside merely reading it: `python -m benchmarks.inputs [WORD...]`."""

import argparse
import resource
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Command, measure


@dataclass(frozen=True)
class Shape:
    kind: str  # table or logs
    suffix: str
    rows: int
    files: int = 1
    columns: int = 0  # of further metrics
    ids: str = "integer"
    frame: str = ""
    grows_wider: bool = False

    @property
    def name(self) -> str:
        details = [self.frame or self.suffix, "UUIDs" * (self.ids == "uuid"), f"{self.rows:,} rows"]
        details += [f"{self.files:,} files" * (self.files > 1), f"{self.columns:,} columns" * bool(self.columns)]
        return ", ".join(filter(None, [self.kind, *details]))

    def scaled(self, factor: float) -> "Shape":
        rows, files, columns = (max(1, round(each * factor)) for each in (self.rows, self.files, self.columns))
        return replace(self, columns=columns) if self.grows_wider else replace(self, rows=rows, files=files)


SHAPES = [
    Shape("table", "csv", 1_000_000),
    Shape("table", "csv", 1_000_000, ids="uuid"),
    Shape("table", "csv.gz", 1_000_000),
    Shape("table", "jsonl", 1_000_000),
    Shape("table", "xlsx", 200_000),
    Shape("table", "csv", 2_000, columns=2_000, grows_wider=True),
    Shape("table", "csv", 20_000, columns=500),
    *(Shape("table", "parquet", 1_000_000, frame=frame) for frame in ("pandas", "polars", "arrow")),
    Shape("logs", "csv", 3_000_000),
    Shape("logs", "csv.gz", 2_000_000, ids="uuid"),
    Shape("logs", "jsonl", 2_000_000, ids="uuid"),
    Shape("logs", "xlsx", 200_000),
    *(Shape("logs", suffix, 1_000_000, files=10_000) for suffix in ("csv", "jsonl", "parquet")),
]

_LOAD = {
    "pandas": "import pandas; frame = pandas.read_parquet(path)",
    "polars": "import polars; frame = polars.read_parquet(path)",
    "arrow": "import pyarrow.parquet; frame = pyarrow.parquet.read_table(path)",
}
_INTO_DUCKDB = "import duckdb; duckdb.sql(f'CREATE TABLE t{n} AS FROM {source}')"


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU
    mib: float


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.inputs", description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the shapes whose name has one of these")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, up to 1")
    parser.add_argument("--data", type=Path, help="a folder that keeps the inputs for the next run")
    options = parser.parse_args()
    print("CPU and peak memory of whole processes. The last two columns compare with a tenth of the input.\n")
    print("| Input | Seconds | Floor | Ratio | MiB | Floor | Time | Memory |\n|---" + "|--:" * 7 + "|")
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "output")
        named = [each for each in SHAPES if any(word in each.name for word in options.words or [""])]
        for shape in (each.scaled(options.scale) for each in named):
            small, large = (_written(options.data or Path(scratch), each) for each in (shape.scaled(0.1), shape))
            commands = _ours(shape, small), _ours(shape, large), _floor(shape, large)
            print(_row(shape, *(_cost(command, output) for command in commands)), flush=True)


def _written(data: Path, shape: Shape) -> Path:
    """By another process, since a child's peak counts this one's."""
    arguments = [shape.kind, shape.suffix, shape.ids, *map(str, (shape.rows, shape.files, shape.columns))]
    folder = data / "-".join(arguments)
    if not folder.exists():
        subprocess.run([sys.executable, Path(__file__).with_name("input_files.py"), folder, *arguments], check=True)
    return folder


def _ours(shape: Shape, folder: Path) -> Command:
    target = folder / ("twyman.yaml" if shape.kind == "logs" else f"users.{shape.suffix}")
    if shape.frame:
        return _python(f"path = {str(target)!r}", _LOAD[shape.frame], "import twyman; twyman.analyze(frame).to_dict()")
    return [Path(sys.executable).with_name("twyman"), "analyze", "--json", target]


def _floor(shape: Shape, folder: Path) -> Command:
    paths = [folder / f"users.{shape.suffix}"] + [folder / "events" / f"*.{shape.suffix}"] * (shape.kind == "logs")
    if shape.suffix == "xlsx":
        books = [str(book) for path in paths for book in path.parent.glob(path.name)]
        read = "python_calamine.load_workbook(book).get_sheet_by_index(0).to_python()"
        return _python("import python_calamine", f"for book in {books}: {read}")
    if shape.frame:
        return _python(f"path, n, source = {str(paths[0])!r}, 0, 'frame'", _LOAD[shape.frame], _INTO_DUCKDB)
    return _python(f"for n, source in enumerate({[f'{str(path)!r}' for path in paths]}): {_INTO_DUCKDB}")


def _python(*lines: str) -> Command:
    return [sys.executable, "-c", "\n".join(lines)]


def _cost(command: Command, output: Path) -> Cost:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = measure(command, output)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, run.peak_gib * 1024)


def _row(shape: Shape, small: Cost, large: Cost, floor: Cost) -> str:
    time = f"{large.seconds:.1f} | {floor.seconds:.1f} | {large.seconds / floor.seconds:.1f}x"
    growth = f"{large.seconds / small.seconds:.1f}x | {large.mib / small.mib:.1f}x"
    return f"| {shape.name} | {time} | {large.mib:,.0f} | {floor.mib:,.0f} | {growth} |"


if __name__ == "__main__":
    main()
