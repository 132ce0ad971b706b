"""The balance before and after a search for a salt, from its JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from twyman.render.display import printable
from twyman.wording import percent


def lines(balance: Mapping[str, Any]) -> Iterator[str]:
    before, after, period = balance["before"], balance["after"], balance["period"]
    when = f" from {period['start'][:10]} to {period['cutoff'][:10]}" if period else ""
    yield f"The best of {balance['tried']:,} salts on {balance['units']:,} units{when} is {balance['salt']}."
    rows = [
        ("Metric", "Variant", "Before", "z", "After", "z"),
        *(
            (printable(old["metric"]), printable(old["variant"]), *_gap(old), *_gap(new))
            for old, new in zip(before["gaps"], after["gaps"], strict=True)
        ),
        ("Worst |z|", "", "", f"{before['worst_z']:.2f}", "", f"{after['worst_z']:.2f}"),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(f"{cell:{'<>'[n > 1]}{widths[n]}}" for n, cell in enumerate(row))
    yield from map(printable, balance["notes"])


def _gap(gap: Mapping[str, Any]) -> tuple[str, str]:
    return "" if gap["lift"] is None else percent(gap["lift"], signed=True), f"{gap['z']:+.2f}"
