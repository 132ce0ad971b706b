"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches

_LISTED_CHOICES = 12
_SHOWN_CHARACTERS = 60
_COMPARED_CHARACTERS = 200  # the time of a comparison grows with the square of this


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place and the cure."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows, in place of our own frames."""
        return f"InputError: {self}".splitlines()


def not_installed(need: str, extra: str) -> InputError:
    """The cure names the extra's own packages, since Twyman is not on PyPI and its clone may be gone."""
    from importlib.metadata import requires

    listed = (each.partition(";") for each in requires("twyman") or ())
    packages = [f'"{name.strip()}"' for name, _, marker in listed if marker.strip(" '\"").endswith(extra)]
    return InputError(f"{need} needs the extra `{extra}`. Run `pip install {' '.join(packages)}`.")


def quoted(value: object) -> str:
    """A user's value for a message: short, and writable even if the command line gave bytes that are not UTF-8."""
    text = str(value)
    start = text[:_SHOWN_CHARACTERS].encode(errors="replace").decode()
    return f"'{start}{'...' if len(text) > _SHOWN_CHARACTERS else ''}'"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists some."""
    by_lower = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word[:_COMPARED_CHARACTERS].lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    if not by_lower:
        return "There are none to choose from."
    names = [f"'{choice}'" for choice in by_lower.values()]
    more = f" and {len(names) - _LISTED_CHOICES} more" if len(names) > _LISTED_CHOICES else ""
    return f"Choose from {', '.join(names[:_LISTED_CHOICES])}{more}."
