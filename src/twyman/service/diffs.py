"""How two versions of a definition differ, as lines to show."""

import json
from collections.abc import Iterator

from twyman.service.documents import FILE
from twyman.spec.problem import KeyPath, dotted

_WIDEST = 200


def lines(old: object, new: object, at: KeyPath = ()) -> Iterator[str]:
    """None stands for a key that is absent."""
    if isinstance(old, dict) and isinstance(new, dict) and (old != new or list(old) == list(new) or not at):
        for key in old | new:
            if key == FILE and not at:  # shown as the settings that it holds
                yield from lines(old.get(key, {}), new.get(key, {}))
            else:
                yield from lines(old.get(key), new.get(key), (*at, key))
    elif old is None and new is not None:
        yield f"+ {dotted(at)}: {_shown(new)}"
    elif new is None and old is not None:
        yield f"- {dotted(at)}: {_shown(old)}"
    elif repr(old) != repr(new):
        yield f"~ {dotted(at)}: {_shown(old)} -> {_shown(new)}"


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _WIDEST else f"{text[:_WIDEST]}..."
