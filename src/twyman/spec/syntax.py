"""The YAML parser's events, and a cure for each thing that it refuses."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from twyman.spec.problem import Problem, refusal

STAR_CURE = "Put quotes around a value that starts with *."
NO_BREAK_SPACE = "this holds a no-break space, as text copied from a web page does. Type an ordinary space."

_MISPLACED_NO_BREAK_SPACE = re.compile("(^ *|:)\N{NO-BREAK SPACE}".encode(), re.MULTILINE)
_CURES = {  # by the first clue that the parser's message holds
    "'\\t'": "Use spaces in place of the tab.",
    "'`'": "Remove the Markdown code fence, or put quotes around a value that starts with a backtick.",
    "escape": "Between double quotes a backslash starts an escape. Use single quotes, or / in a path.",
    "quoted scalar": "Close the quote.",
    "flow": "Close each quote, { and [, separate items with commas, and put quotes around a value that holds one.",
    "alias": STAR_CURE,
    "": "Check the indentation here and just above, write `key: value` with a space, and put quotes around the whole "
    "of a value that holds ': ' or starts with a quote or a symbol.",
}


def read_events(raw: bytes, label: str) -> Iterator[Any]:
    # The C parser is an older YAML, which refuses `{start: 2026-03-02T09:00Z}`.
    try:
        yield from YAML(typ="base", pure=True).parse(raw)
    except MarkedYAMLError as error:
        raise refusal(label, [_syntax_problem(error, raw)]) from None
    except ReaderError as error:
        message = "this holds a control character, or is not UTF-8. Save the file as plain UTF-8 text."
        raise refusal(label, [Problem((), message, _line_at(raw, error.position))]) from None
    except (AssertionError, OverflowError, ValueError):  # the parser gives no place for these two faults
        message = "this is not valid YAML. Check that a %YAML line says 1.2, and that each \\U escape is a character."
        raise refusal(label, [Problem((), message)]) from None


def _syntax_problem(error: MarkedYAMLError, raw: bytes) -> Problem:
    line = error.problem_mark.line + 1
    if (space := _MISPLACED_NO_BREAK_SPACE.search(raw)) and _line_at(raw, space.start()) <= line:
        return Problem((), NO_BREAK_SPACE, _line_at(raw, space.start()))
    cause = f"{error.context or ''} {error.problem}"
    cure = next(cure for clue, cure in _CURES.items() if clue in cause)
    # An unclosed quote or bracket is noticed far below where it opens.
    opened = error.context_mark.line + 1 if error.context_mark and "block" not in cause else line
    noticed = f", at line {line}" if opened < line else ""
    return Problem((), f"this is not valid YAML ({error.problem}{noticed}). {cure}", opened)


def _line_at(raw: bytes, position: int) -> int:
    return raw.count(b"\n", 0, position) + 1
