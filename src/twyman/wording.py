"""How figures and lists are written, so that findings, verdicts and pages agree."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def number(value: float, *, signed: bool = False) -> str:
    """About four significant digits, without an exponent at everyday sizes."""
    sign = "+" if signed and value else ""
    size = abs(value)
    if size == 0:
        return "0"
    if not 1e-5 <= size < 1e12:
        return f"{value:{sign}.3g}"
    return f"{value:{sign},.{max(0, 3 - math.floor(math.log10(size)))}f}"


def percent(share: float, *, signed: bool = False) -> str:
    """A tiny share keeps one significant digit, so that it does not read as none."""
    size = abs(share)
    digits = 0 if size >= 1 or size == 0 else 1 if size >= 0.01 else 2
    if 1e-8 <= size < 1e-4:
        digits = -2 - math.floor(math.log10(size))
    return f"{share:{'+' if signed and share else ''},.{digits}%}"


def rate(share: float) -> str:
    """A conversion rate, precise enough to tell two arms apart."""
    return f"{share:,.2%}" if abs(share) >= 0.01 or share == 0 else f"{share * 100:.3g}%"


def points(difference: float, *, signed: bool = False) -> str:
    """A difference of two rates, in percentage points."""
    return f"{'+' if signed and difference > 0 else ''}{rate(difference).removesuffix('%')}pp"


def setting(share: float) -> str:
    """A share that the user chose, such as a tolerance, as they would type it."""
    return f"{share * 100:.6g}%"


def p_value(p: float) -> str:
    """The figure alone, or `<0.0001`."""
    return "<0.0001" if p < 1e-4 else f"{p:.2g}"


def p_clause(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p_value(p)}"


def days(count: float) -> str:
    """The figure alone: whole where it can be, and never rounded up to a day that is not complete."""
    return f"{math.floor(count * 100 + 1e-6) / 100:g}"


def duration(length: timedelta) -> str:
    """In the largest unit that measures it exactly."""
    seconds = round(length.total_seconds())
    noun, size = next((noun, size) for noun, size in _SECONDS.items() if seconds % size == 0)
    return counted(seconds // size, noun)


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], *, most: int = 8) -> str:
    """`a, b and c`, cut short past `most` items."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
