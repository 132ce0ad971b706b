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


class SpecError(InputError):
    """It keeps its problems, so that a form can show each at its field."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = problems


def dotted(key_path: KeyPath) -> str:
    """`experiments.checkout.phases[0].start`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in key_path).removeprefix(".")


def refusal(label: str, problems: Sequence[Problem]) -> SpecError:
    """One error for all of a file's problems, in the order of its lines."""
    ordered = sorted(problems, key=lambda problem: problem.line or 0)
    lines = [_sentence(label, problem) for problem in ordered]
    if len(lines) > _LISTED_PROBLEMS:
        lines[_LISTED_PROBLEMS:] = [f"... and {len(lines) - _LISTED_PROBLEMS:,} more."]
    return SpecError("\n".join(lines), ordered[:_LISTED_PROBLEMS])


def _sentence(label: str, problem: Problem) -> str:
    place = [label, f"line {problem.line}" if problem.line else "", dotted(problem.key_path)]
    return f"{', '.join(filter(None, place))}: {problem.message}"
