"""Something wrong with a spec, and how it is put to the user."""

from collections.abc import Sequence
from dataclasses import dataclass

from twyman.errors import InputError

KeyPath = Sequence[str | int]

_LISTED_PROBLEMS = 20


@dataclass(frozen=True)
class Problem:
    key_path: KeyPath
    message: str  # the cause, then the cure
    line: int | None = None


def dotted(key_path: KeyPath) -> str:
    """`experiments.checkout.phases[0].start`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in key_path).removeprefix(".")


def refusal(label: str, problems: Sequence[Problem]) -> InputError:
    """One error for all of a file's problems, in the order of its lines."""
    lines = [_sentence(label, problem) for problem in sorted(problems, key=lambda problem: problem.line or 0)]
    if len(lines) > _LISTED_PROBLEMS:
        lines[_LISTED_PROBLEMS:] = [f"... and {len(lines) - _LISTED_PROBLEMS:,} more."]
    return InputError("\n".join(lines))


def _sentence(label: str, problem: Problem) -> str:
    place = [label, f"line {problem.line}" if problem.line else "", dotted(problem.key_path)]
    return f"{', '.join(filter(None, place))}: {problem.message}"
