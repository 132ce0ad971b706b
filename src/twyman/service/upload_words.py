"""The analysis speaks of command-line options. These are the same sentences for the upload's form."""

import re
from dataclasses import replace

from twyman.scorecard import Scorecard
from twyman.service.mistakes import WHOLE

COLUMNS = "column"  # the part of the form that gives each column its role

LABELS = {
    "variant": "Variant", "control": "Control", "unit": "Unit", "cluster": "Cluster", "weights": "Planned split",
    "mde": "Smallest lift worth finding", "empty": "Empty cells", "encoding": "Encoding", "sheet": "Sheet",
    "decimal": "Decimal mark", "dates": "Order of dates", "experiment": "Experiment", "duration": "Planned length",
    "alpha": "False-positive rate", "plausible": "Largest believable move",
}  # fmt: skip
ROLES = {
    "oec": "OEC", "guardrails": "Guardrail", "metrics": "Metric", "quality": "Data quality", "latency": "Speed",
    "segments": "Segment", "covariates": "Covariate",
}  # fmt: skip

_NAMES = {name: f"the field “{label}”" for name, label in LABELS.items()} | {"goals": "the column “Better”"}
_NAMES |= {name: f"the role “{label}”" for name, label in ROLES.items()}
_OPTION = rf"(?<![\w'-])`?--({'|'.join(_NAMES)})\b`?"
_REWORDINGS = [
    (r" \(in a spec, the `\w+:` key\)|, as in A=90,B=10| --reveal shows [^.]*\.", ""),
    (r"`--decimal \.` or `--decimal ,`", "--decimal"),
    (r"Set `dates: dmy` or .*?`--dates`\)", "Say which with --dates"),
    (r"If an empty cell means zero, pass --empty zero; [^.]*", "Say what an empty cell means with --empty"),
    (r"Give `mde` \(--mde\)", "Use --mde"),
    (r"under `quality` \(--quality\)", "with --quality"),
    (r"events from before the `start`, or `covariates` \(--covariates\)", "columns with --covariates"),
    (r"the weights \(--weights\)", "the weights in --weights"),
    (r" \(--[a-z]+\b[^()]*\)", ""),
]


def plainly(text: str) -> str:
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return re.sub(_OPTION, lambda found: _NAMES[found[1]], text)


def by_field(refusal: str) -> dict[str, str]:
    """Each line goes to the field of the first option that it names."""
    fields: dict[str, str] = {}
    for line in refusal.splitlines():
        named = re.search(_OPTION, line)
        field = WHOLE if named is None else named[1] if named[1] in LABELS else COLUMNS
        if opening := re.match(rf"{_OPTION}(?: (.+?))?: (.*)", line):
            line = f"{opening[2]}: {opening[3]}" if opening[2] else opening[3][:1].upper() + opening[3][1:]
        fields[field] = f"{fields.get(field, '')} {plainly(line)}".strip()
    return fields


def reworded(card: Scorecard) -> Scorecard:
    return replace(
        card,
        verdicts={name: replace(each, reason=plainly(each.reason)) for name, each in card.verdicts.items()},
        findings=tuple(
            replace(each, message=plainly(each.message), remedy=each.remedy and plainly(each.remedy))
            for each in card.findings
        ),
        choices=tuple(map(plainly, card.choices)),
        notes=tuple(map(plainly, card.notes)),
    )
