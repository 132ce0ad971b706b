"""JSON Lines, and JSON arrays of objects. A key that a row lacks is NULL."""

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

from sqlglot import exp

from twyman.engines.cells.text import stored_text, trimmed
from twyman.engines.database import Database, Macro, QueryError
from twyman.engines.inputs.envelopes import unwrapped
from twyman.engines.inputs.files import LONGEST_LINE, File, is_utf8, partition_value, path_list
from twyman.engines.inputs.layout import bounded_lines
from twyman.engines.inputs.parts import Heading, Part, require_few_columns
from twyman.engines.inputs.textual import SAMPLED_ROWS, TextPart
from twyman.engines.trees import array, call, cast, column, select
from twyman.errors import InputError
from twyman.query.relation import As, Field, Holds, plain_name
from twyman.spec.location import Location

Keys = tuple[str, ...]  # the way to a value, through nested objects

_LINES, _ARRAY, _SPREAD = "newline_delimited", "array", "unstructured"
_MOST_BRACKETS = 20_000
_MOST_SEARCHED = 2**27  # characters of an array, which Python parses whole to find a fault
_NOT_SPACE = re.compile(r"\S")

# The counterpart of `stored_text`, for the JSON of one value.
_CELL = Macro(
    "json_cell",
    "value, as_number",
    """CASE WHEN prefix(value, '"') THEN CASE WHEN contains(value, '\\') THEN value::JSON ->> '$' ELSE value[2:-2] END
  WHEN value = 'null' THEN NULL
  WHEN suffix(value, '.0') THEN value[:-3]
  WHEN as_number AND contains(value, '.') AND NOT contains(value, 'e') THEN value || 'e0'
  ELSE value END""",
)


def parts(database: Database, location: Location, files: Sequence[File]) -> Iterator[Part]:
    groups: dict[tuple[str, bool, Keys], list[File]] = {}
    for file in files:
        form = _form(file, location.encoding)
        if form in (_LINES, _SPREAD) and (copy := unwrapped(database, file, location.encoding, alone=len(files) == 1)):
            file, form = copy, _ARRAY
        if form:
            groups.setdefault((form, file.gzipped, tuple(file.partitions)), []).append(file)
    for (form, _, _), alike in groups.items():
        part = JsonPart(database, location, alike, form)
        if part.headings:
            yield part


class JsonPart(TextPart):
    sparse = True

    def __init__(self, database: Database, location: Location, files: Sequence[File], form: str) -> None:
        super().__init__(database, location, files)
        self._form = form
        self._is_vetted = False  # Python has parsed every row
        self._is_recovered = False
        self._paths = [file.path for file in files]
        self._compression = "gzip" if files[0].gzipped else "uncompressed"
        if not is_utf8(location.encoding):
            self._read_copies()
        self._spellings: dict[str, list[Keys]] = {}
        self._describe(self.scanning(self._sampled_objects))

    def cells(self, fields: Mapping[str, Field]) -> exp.Select:
        ways = list(dict.fromkeys(keys for field in fields.values() for keys in self._spellings.get(field.column, ())))
        pointers = array([_pointer(keys) for keys in ways] or [""])
        found = {
            "found": cast(call("json_extract", column("json"), pointers), "VARCHAR[]"),
            "file_index": column("file_index"),
        }
        return select({key: self._value(field, ways) for key, field in fields.items()}, select(found, self._scan()))

    def find(self, field: Field, cell: str) -> str | None:
        for place, row in self._objects():
            leaves = dict(_leaves(row))
            if any(_text(leaves.get(keys), field.reading) == cell for keys in self._spellings[field.column]):
                return place
        return None

    def recover(self, error: QueryError) -> bool:
        """Python names the line at fault. If none is, a copy evens out the line ends."""
        if self._is_recovered:
            return False
        self._is_recovered = True
        deque(self._objects(), maxlen=0)
        self._is_vetted = True
        self._read_copies()
        return True

    def _read_copies(self) -> None:
        self._paths = [file.copy_as_utf8(self.database.new_file(), self.location.encoding) for file in self.files]
        self._compression = "uncompressed"

    def _scan(self) -> exp.Expr:
        return call(
            "read_json_objects",
            path_list(self._paths),
            format=self._form,
            compression=self._compression,
            hive_partitioning=False,
        )

    def _value(self, field: Field, ways: Sequence[Keys]) -> exp.Expr:
        if field.column in self.partitions:
            return partition_value(self.files, field.column)
        values = [call("list_extract", column("found"), ways.index(keys) + 1) for keys in self._spellings[field.column]]
        cells = [self.database.call(_CELL, value, field.reading is As.NUMBER) for value in values]
        return exp.Coalesce(this=cells[0], expressions=cells[1:])

    def _sampled_objects(self) -> list[dict[str, Any]]:
        """The first rows, and one for each key and type: a key may first appear after a million rows."""
        first = select({"row": column("json")}, self._scan()).limit(SAMPLED_ROWS, copy=False)
        row = column("json") if self._is_vetted else _shallow(column("json"))
        shape = {"shape": call("json_structure", row), "example": call("min", column("json"))}
        shapes = select(shape, self._scan()).group_by(column("shape"), copy=False)
        # Twenty optional keys make a million shapes, which Python is spared.
        keys = select({"row": call("min", column("example"))}, shapes)
        keys = keys.join(exp.Join(this=call("json_tree", column("shape"))), copy=False)
        keys = keys.group_by(column("fullkey"), column("atom"), copy=False).distinct(copy=False)
        try:
            rows = [json.loads(text) for query in (first, keys) for (text,) in self.database.rows(query)]
        except (ValueError, RecursionError) as error:
            raise QueryError(str(error)) from None
        if not all(isinstance(row, dict) for row in rows):
            raise QueryError("a row is not an object")
        return rows

    def _describe(self, rows: Sequence[dict[str, Any]]) -> None:
        samples: dict[str, list[object]] = {}
        for keys, values in self._values_by_keys(rows).items():
            self._spellings.setdefault(name := _name(keys), []).append(keys)
            samples.setdefault(name, []).extend(values)
        self._merge_spellings(rows, samples)
        self.describe([(name, [_text(value, As.NUMBER) for value in values]) for name, values in samples.items()])
        lists = {name for name, values in samples.items() if any(isinstance(value, list) for value in values)}
        self.headings = [Heading(each.name, Holds.OTHER) if each.name in lists else each for each in self.headings]

    def _values_by_keys(self, rows: Sequence[dict[str, Any]]) -> dict[Keys, list[object]]:
        values: dict[Keys, list[object]] = {}
        for row in rows:
            for keys, value in _leaves(row):
                values.setdefault(keys, []).append(value)
            require_few_columns(self.label, len(values))
        parents = {keys[:depth] for keys in values for depth in range(1, len(keys))}
        return {keys: seen for keys, seen in values.items() if keys not in parents or seen.count(None) < len(seen)}

    def _merge_spellings(self, rows: Sequence[dict[str, Any]], samples: dict[str, list[object]]) -> None:
        """`User_ID` in some rows and `user_id` in others is one column, unless a row has both."""
        first: dict[str, str] = {}
        for name in list(samples):
            known = first.setdefault(plain_name(name), name)
            if known != name and not any({known, name} <= {_name(keys) for keys, _ in _leaves(row)} for row in rows):
                self._spellings[known] += self._spellings.pop(name)
                samples[known] += samples.pop(name)

    def _objects(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each row and its place, as Python reads them. One that is not a JSON object is refused."""
        for file in self.files:
            with file.text(self.location.encoding) as stream:
                if self._form == _LINES:
                    lines = enumerate(bounded_lines(file, stream), 1)
                    rows = ((f"line {n}", _parsed(file, line, n)) for n, line in lines if line.strip())
                else:
                    rows = ((f"row {n}", row) for n, row in enumerate(_documents(file, _whole(file, stream)), 1))
                for place, row in rows:
                    if not isinstance(row, dict):
                        raise InputError(
                            f'{file.label}, {place} is not an object. Write each row as {{"name": value}}.'
                        )
                    yield f"{file.label}, {place}", row


def _shallow(row: exp.Expr) -> exp.Expr:
    """DuckDB's stack overflows on a very deep row. One that might be so fails the scan, for Python to judge."""
    brackets = call("strlen", call("regexp_replace", row.copy(), "[^[{]+", "", "g"))
    may_be_deep = exp.and_(call("strlen", row.copy()) > 2 * _MOST_BRACKETS, brackets > _MOST_BRACKETS)
    return exp.case().when(may_be_deep, call("error", "a row may be nested too deeply")).else_(row)


def _form(file: File, encoding: str) -> str | None:
    """How the rows are laid out, or None if the file is blank."""
    with file.text(encoding) as stream:
        line = "\n"
        while line and not line.strip():
            line = stream.readline(LONGEST_LINE)
    if "\0" in line:
        raise file.undecodable(encoding)
    if not line:
        return None
    return _ARRAY if line.lstrip().startswith("[") else _LINES if line.rstrip().endswith("}") else _SPREAD


def _parsed(file: File, line: str, number: int) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise _syntax_error(file, number, error) from None


def _whole(file: File, stream: TextIO) -> str:
    if len(text := stream.read(_MOST_SEARCHED)) == _MOST_SEARCHED:
        raise InputError(
            f"{file.label} has a row that cannot be read, and is too large to search for it. "
            "Save it as JSON Lines, so that the line can be named."
        )
    return text


def _documents(file: File, text: str) -> Iterator[object]:
    """The items of an array, or objects that follow one another over several lines."""
    decoder, position = json.JSONDecoder(), 0
    try:
        while start := _NOT_SPACE.search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            yield from document if isinstance(document, list) else [document]
    except (ValueError, RecursionError) as error:
        raise _syntax_error(file, getattr(error, "lineno", 1), error) from None


def _syntax_error(file: File, line: int, error: Exception) -> InputError:
    reason = getattr(error, "msg", "it is nested too deeply")
    return InputError(f"{file.label}, line {line} is not valid JSON ({reason}). Correct the line, or delete it.")


def _leaves(row: Mapping[str, object], parents: Keys = ()) -> Iterator[tuple[Keys, object]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*parents, key))
        else:
            yield (*parents, key), value


def _text(value: object, reading: As) -> str:
    return json.dumps(value, separators=(",", ":")) if isinstance(value, list) else stored_text(value, reading)


def _name(keys: Keys) -> str:
    return ".".join(map(trimmed, keys))


def _pointer(keys: Keys) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
