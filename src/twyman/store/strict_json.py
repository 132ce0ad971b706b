"""JSON that PostgreSQL accepts. It has no NaN or infinity, so each is written as a number that no float gives."""

import json
import math
import re
from typing import Any

_SPELLINGS = {"NaN": "0e999", "Infinity": "1e999"}
_TEXT_OR_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|NaN|Infinity')


def dumps(value: object) -> str:
    return _TEXT_OR_WORD.sub(lambda found: _SPELLINGS.get(found[0], found[0]), json.dumps(value))


def loads(text: str | bytes) -> Any:
    return json.loads(text, parse_float=lambda number: math.nan if number == _SPELLINGS["NaN"] else float(number))
