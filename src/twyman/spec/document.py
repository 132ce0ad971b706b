"""YAML as plain data that remembers its lines.

The data is built from the parser's events. That is several times faster than ruamel's own loaders, lets
the limits apply before the work is done, and keeps the spelling of names such as `007`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ruamel.yaml import events

from twyman.errors import InputError, suggest
from twyman.spec.literals import unquoted, with_typed_values
from twyman.spec.problem import KeyPath, Problem, refusal
from twyman.spec.syntax import STAR_CURE, read_events

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 20
MAX_VALUES = 500_000  # with every alias written out

_CHARACTERS_A_VALUE = 100  # long text counts as several, since each alias of it is validated again
_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")
_TEXT_TAG = "tag:yaml.org,2002:str"


class _Keys(dict[str, object]):
    def __init__(self) -> None:
        self.lines: dict[str | int, int] = {}


class _Items(list[object]):
    def __init__(self) -> None:
        self.lines: dict[str | int, int] = {}


def parse(raw: bytes, label: str) -> object:
    """The file's one document, or None if it has none."""
    if len(raw) > MAX_BYTES:
        raise InputError(
            f"{label}: a spec may be at most {MAX_BYTES // 2**20} MiB. Check that this is the spec, or split it."
        )
    return with_typed_values(_Builder(read_events(raw, label), label).document())


def line_of(document: object, key_path: KeyPath) -> int | None:
    """Where the key is written, or else its nearest parent."""
    line = None
    node: Any = document
    for key in key_path:
        if not isinstance(node, _Keys | _Items) or key not in node.lines:
            break
        line = node.lines[key]
        node = node[key]  # type: ignore[index]
    return line


def _height(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max((1 + _height(item) for item in inner), default=0)


def _plain_value(text: str) -> object:
    """A number only where that loses no spelling. The models read `1.10` as a number where they need one."""
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match[1] else int(text)
        return number if str(number) == text else unquoted(text)
    return _WORDS[text] if text in _WORDS else unquoted(text)


class _Builder:
    def __init__(self, stream: Iterator[Any], label: str) -> None:
        self._stream = stream
        self._label = label
        self._anchors: dict[str, tuple[object, int]] = {}  # each with the number of values that it stands for
        self._values = 0

    def document(self) -> object:
        document = None
        for event in self._stream:
            if isinstance(event, events.NodeEvent):
                found = self._node(event, ())
                if document is not None and found is not None:
                    raise self._error(event, (), "a second document starts here. Remove the `---` above it.")
                document = document if found is None else found
        return document

    def _node(self, event: Any, path: KeyPath) -> object:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, path)
        if event.tag not in (None, _TEXT_TAG):
            raise self._error(event, path, "tags are not supported. Put quotes around a value that starts with '!'.")
        before = self._values
        self._admit(event, path, values=1 + len(getattr(event, "value", "")) // _CHARACTERS_A_VALUE)
        if isinstance(event, events.MappingStartEvent):
            value: object = self._mapping(path)
        elif isinstance(event, events.SequenceStartEvent):
            value = self._sequence(path)
        else:
            value = self._text(event, path) if event.style or event.tag else _plain_value(event.value)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _alias(self, event: Any, path: KeyPath) -> object:
        if event.anchor not in self._anchors:
            cure = suggest(event.anchor, self._anchors) if self._anchors else STAR_CURE
            raise self._error(event, path, f"no complete anchor '&{event.anchor}' comes before this alias. {cure}")
        value, size = self._anchors[event.anchor]
        self._admit(event, path, values=size, height=_height(value))
        return value

    def _admit(self, event: Any, path: KeyPath, *, values: int, height: int = 0) -> None:
        if len(path) + height > MAX_DEPTH:
            raise self._error(event, path[:3], f"this nests more than {MAX_DEPTH} deep. Check the brackets.")
        self._values += values
        if self._values > MAX_VALUES:
            message = f"with its aliases written out, the spec has over {MAX_VALUES:,} values. Use fewer, or split it."
            raise self._error(event, path, message)

    def _text(self, event: Any, path: KeyPath) -> str:
        # JSON writes a character such as an emoji as two escapes, which the parser leaves apart.
        try:
            return str(event.value).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise self._error(event, path, "a \\u escape is half of a character. Write the character itself.") from None

    def _sequence(self, path: KeyPath) -> _Items:
        items = _Items()
        while not isinstance(event := next(self._stream), events.SequenceEndEvent):
            items.lines[len(items)] = event.start_mark.line + 1
            items.append(self._node(event, (*path, len(items))))
        return items

    def _mapping(self, path: KeyPath) -> _Keys:
        keys = _Keys()
        inherited: list[_Keys] = []
        while not isinstance(event := next(self._stream), events.MappingEndEvent):
            key = self._key(event, path)
            value = self._node(next(self._stream), (*path, key))
            if key == "<<" and not event.style:
                inherited += self._merged(value, event, path)
            elif key in keys:
                message = f"this key is already given on line {keys.lines[key]}. Remove or rename one of them."
                raise self._error(event, (*path, key), message)
            else:
                keys[key], keys.lines[key] = value, event.start_mark.line + 1
        for parent in inherited:
            for key in [key for key in parent if key not in keys]:
                keys[key], keys.lines[key] = parent[key], parent.lines[key]
        return keys

    def _key(self, event: Any, path: KeyPath) -> str:
        key = self._node(event, path)
        if isinstance(key, Mapping | list):
            raise self._error(event, path, "a key must be a name. Put quotes around one that holds brackets.")
        return self._text(event, path) if isinstance(event, events.ScalarEvent) else str(key)

    def _merged(self, value: object, event: Any, path: KeyPath) -> list[_Keys]:
        given = value if isinstance(value, list) else [value]
        parents = [parent for parent in given if isinstance(parent, _Keys)]
        if len(parents) < len(given):
            raise self._error(event, path, "`<<` merges keys. Give it the alias of a mapping, like `<<: *defaults`.")
        return parents

    def _error(self, event: Any, path: KeyPath, message: str) -> InputError:
        return refusal(self._label, [Problem(path, message, event.start_mark.line + 1)])
