"""One DuckDB connection: its settings, its scratch folder, its errors and the record of its SQL."""

import itertools
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import duckdb
import sqlglot
from duckdb.sqltypes import DuckDBPyType
from numpy.typing import NDArray
from sqlglot import exp

from twyman.engines import limits
from twyman.engines.limits import MEMORY_VARIABLE, SPILL_VARIABLE, ExhaustedError
from twyman.engines.trees import Argument, call
from twyman.errors import InputError

BATCH_ROWS = 100_000

Kind = Literal["TABLE", "VIEW"]
_Result = TypeVar("_Result")

_SETTINGS = ("SET TimeZone = 'UTC'", "SET Calendar = 'gregorian'")
# Groups whose keys fit in so many bits index an array, as moments by metric and cell do.
_ARRAYS, _LONG_ARRAYS = "SET perfect_ht_threshold = 16", "SET perfect_ht_threshold = 22"
# Reusing freed blocks spares the system a fresh page for each. It reserves address space, so small jobs go without.
_RECYCLING = (
    "SET block_allocator_memory = '2GB'; SET allocator_flush_threshold = '2GB'; "
    "SET allocator_bulk_deallocation_flush_threshold = '4GB'"
)
_LARGE_JOB_BYTES = 100 * 2**20
_RECYCLES_FROM_BYTES = 4 * 2**30  # what is kept for reuse is outside the limit, so a small limit goes without
_BYTES_A_THREAD = 128 * 10**6  # each holds blocks that cannot be spilled
_NO_DISK = re.compile("No space left|quota exceeded|max_temp_directory_size", re.IGNORECASE)


class QueryError(InputError):
    """DuckDB refused a query. The message is its first line, and `detail` is all of it."""

    def __init__(self, detail: str) -> None:
        super().__init__(re.sub(r"^[\w ]*Error: ", "", detail).partition("\n")[0])
        self.detail = detail


@dataclass(frozen=True)
class Macro:
    """A SQL function of our own. Its text is constant: input reaches it only as arguments."""

    name: str
    parameters: str
    body: str
    uses: tuple["Macro", ...] = ()


class Database:
    def __init__(self) -> None:
        self._limits = limits.current()
        self._scratch = limits.private_folder(self._limits.spill_folder)
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "preserve_insertion_order": False,
                "python_enable_replacements": False,
                "temp_directory": str(Path(self._scratch.name, "spill")),
            }
        )
        self._connection.execute("; ".join([*_SETTINGS, _ARRAYS]))
        [(offered, has_bar)] = self._connection.execute(
            "SELECT current_setting('memory_limit'), current_setting('enable_progress_bar')"
        ).fetchall()
        if has_bar:  # In Jupyter without ipywidgets there is none, and even switching it off is an error.
            self._connection.execute("SET enable_progress_bar = false")
        self._memory = self._limits.memory or limits.default_memory(limits.parse_size(offered))
        threads = f"least(current_setting('threads'), {max(1, self._memory // _BYTES_A_THREAD)})"
        self._connection.execute(f"SET memory_limit = '{self._memory}B'; SET threads = {threads}")
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._numbers = itertools.count(1)
        self._kinds: dict[str, Kind] = {}
        self._packed: dict[str, tuple[str, Path]] = {}  # each one's database and its file
        self._macros: set[str] = set()
        self._record = [_SETTINGS[0]]
        self._bytes, self._recycles = 0, False
        self.files: set[Path] = set()
        self.streamed: dict[object, Any] = {}  # what was read from databases, so that none is asked twice

    def statements(self) -> list[str]:
        return [_pretty(sql) for sql in self._record]

    def new_name(self, stem: str) -> str:
        return f"_{stem}_{next(self._numbers)}"

    def new_file(self) -> Path:
        """A path that is deleted with the connection."""
        return Path(self._scratch.name, self.new_name("copy"))

    def will_read(self, path: Path) -> None:
        self.files.add(path.absolute())
        self._bytes += path.stat().st_size
        if self._bytes > _LARGE_JOB_BYTES and not self._recycles:
            self._recycles = True
            if self._memory >= _RECYCLES_FROM_BYTES:
                self._wait_for(lambda: self._connection.execute(_RECYCLING))

    def create(self, kind: Kind, name: str, query: exp.Query) -> None:
        """Name a query, in place of whatever had the name."""
        if self._kinds.get(name, kind) != kind:
            self.drop(name)
        replace = " OR REPLACE" if name in self._kinds else ""
        # One count a unit fits an array, which is four times as quick. Wider rows would make it slower than hashing.
        only_counts = [type(each) for each in query.find_all(exp.AggFunc)] == [exp.Count]
        with self._under(_LONG_ARRAYS, _ARRAYS) if only_counts else nullcontext():
            self._run(f"CREATE{replace} {kind} {_quoted(name)} AS {_sql(query)}")
        self._kinds[name] = kind
        self._unpack(name)

    def pack(self, name: str, query: exp.Query) -> None:
        """A table in a compressed file. It takes a third of the room, so that passes over it seldom go to the disk."""
        store = self.new_name("packed")
        file = self.new_file()
        self._run(f"ATTACH {exp.Literal.string(str(file)).sql(dialect='duckdb')} AS {store}")
        self._run(f"CREATE TABLE {store}.main.rows AS {_sql(query)}")
        self.create("VIEW", name, exp.select("*").from_(exp.table_("rows", "main", store)))
        self._packed[name] = store, file

    def load(self, name: str, query: exp.Query) -> None:
        """A table of an input's rows, in their order. The search for shared subexpressions is quadratic in width."""
        settings = "SET disabled_optimizers = 'common_subexpressions'; SET preserve_insertion_order = true"
        with self._under(settings, "RESET disabled_optimizers; SET preserve_insertion_order = false"):
            self.create("TABLE", name, query)

    @contextmanager
    def _under(self, settings: str, usual: str) -> Iterator[None]:
        self._wait_for(lambda: self._connection.execute(settings))
        try:
            yield
        finally:
            self._wait_for(lambda: self._connection.execute(usual))

    def drop(self, name: str) -> None:
        if kind := self._kinds.pop(name, None):
            self._run(f"DROP {kind} {_quoted(name)}")
        self._unpack(name)

    def _unpack(self, name: str) -> None:
        if name in self._packed:
            store, file = self._packed.pop(name)
            self._run(f"DETACH {store}")
            file.unlink()

    def register(self, arrow_table: object) -> str:
        name = self.new_name("frame")
        self._wait_for(lambda: self._connection.register(name, arrow_table))
        return name

    def append(self, name: str, arrow_table: object) -> None:
        """Copies rows to the end of a table, which the first of them create. Unlike a frame, a table can spill."""
        action = "INSERT INTO {}" if name in self._kinds else "CREATE TABLE {} AS"
        rows = self.register(arrow_table)
        self._wait_for(lambda: self._connection.execute(f"{action.format(_quoted(name))} FROM {_quoted(rows)}"))
        self._wait_for(lambda: self._connection.unregister(rows))
        self._kinds[name] = "TABLE"

    def stream(self, query: str, folder: Path, take: Callable[[Any], _Result]) -> _Result:
        """Hands `take` the batches of a user's own SELECT. This connection then serves nothing else."""
        settings: dict[str, object] = {"file_search_path": str(folder.absolute())}
        if (readable := self._limits.readable) is not None:
            settings |= {
                "allowed_directories": [str(each) for each in readable if each.is_dir()],
                "allowed_paths": [str(each) for each in readable if not each.is_dir()],
                "autoload_known_extensions": False,
                "enable_external_access": False,
                "lock_configuration": True,
            }

        def work() -> _Result:
            for key, value in settings.items():
                self._connection.execute(f"SET {key} = ?", [value])
            if [each.type for each in self._connection.extract_statements(query)] != [duckdb.StatementType.SELECT]:
                raise QueryError("a `query` is one SELECT")
            return take(self._connection.sql(query).to_arrow_reader(BATCH_ROWS))

        return self._wait_for(work)

    def call(self, macro: Macro, *arguments: Argument) -> exp.Expr:
        """A call of the macro, which is defined on first use."""
        self._define(macro)
        return call(macro.name, *arguments)

    def arrays(self, query: exp.Query) -> dict[str, NDArray[Any]]:
        sql = _sql(query)
        self._record.append(sql)
        return dict(self._wait_for(lambda: self._connection.execute(sql).fetchnumpy()))

    def rows(self, query: exp.Query) -> list[tuple[Any, ...]]:
        """A look at an input, which is left out of the record."""
        sql = _sql(query)
        return self._wait_for(lambda: self._connection.execute(sql).fetchall())

    def types(self, query: exp.Query) -> list[tuple[str, DuckDBPyType]]:
        sql = _sql(query)
        relation = self._wait_for(lambda: self._connection.sql(sql))
        return list(zip(relation.columns, relation.types, strict=True))

    def close(self) -> None:
        self._worker.shutdown()
        self._connection.close()
        self._scratch.cleanup()

    def _exhausted(self, detail: str) -> ExhaustedError:
        if _NO_DISK.search(detail):
            return ExhaustedError(
                f"The disk of {Path(self._scratch.name).parent} is full of what did not fit in memory. Free some "
                f"space, or name a folder on a larger disk with --spill-folder or {SPILL_VARIABLE}."
            )
        limit = f"the limit of {self._memory / 10**6:,.0f}MB"
        return ExhaustedError(
            f"One step needs more memory than {limit}, even with the rest on disk. Allow more with --memory-limit or "
            f"{MEMORY_VARIABLE}, or analyse fewer metrics and segments at once."
        )

    def _define(self, macro: Macro) -> None:
        if macro.name not in self._macros:
            for used in macro.uses:
                self._define(used)
            self._run(f"CREATE MACRO {macro.name}({macro.parameters}) AS {macro.body}")
            self._macros.add(macro.name)

    def _run(self, sql: str) -> None:
        self._wait_for(lambda: self._connection.execute(sql))
        self._record.append(sql)

    def _wait_for(self, work: Callable[[], _Result]) -> _Result:
        """On another thread, because DuckDB can miss Ctrl-C for as long as a query lasts."""
        running = self._worker.submit(work)
        try:
            return running.result()
        except (duckdb.InternalException, duckdb.FatalException):
            raise
        except duckdb.Error as error:
            if isinstance(error, duckdb.OutOfMemoryException) or _is_out_of_room(error):
                raise self._exhausted(str(error)) from None
            raise QueryError(str(error)) from error
        finally:
            while not running.done():
                self._connection.interrupt()
                wait([running], timeout=0.05)


def _is_out_of_room(error: duckdb.Error) -> bool:
    """A commit reports a lack of memory as its own failure."""
    is_of_storage = isinstance(error, duckdb.IOException | duckdb.TransactionException)
    return is_of_storage and bool(_NO_DISK.search(str(error)) or re.search("(allocate|pin) block", str(error)))


def _sql(query: exp.Query) -> str:
    return query.sql(dialect="duckdb", copy=False)


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect="duckdb")


def _pretty(sql: str) -> str:
    if sql.startswith(("CREATE MACRO", "SET")):
        return sql
    try:
        return sqlglot.transpile(sql, read="duckdb", pretty=True)[0]
    except (sqlglot.errors.SqlglotError, RecursionError):
        return sql
