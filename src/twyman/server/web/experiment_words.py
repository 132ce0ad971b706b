"""An experiment's story in words for someone who has no terminal."""

import re
from dataclasses import dataclass
from datetime import datetime

from twyman.render.labels import CHECKS
from twyman.service import decisions
from twyman.service.timeline import Event
from twyman.wording import setting

GATES = {
    "oec": "Deciding metric",
    "metrics": "Metrics have data",
    "power": "Enough users",
    "layer": "Room in the layer",
    "interference": "Users affect each other",
    "vulnerable": "Vulnerable users",
    "approval": "Approval",
}

_CHECK = re.compile(r"\w+(?= checks?\b)")
_GATE = re.compile(rf"(?<=gate )`?({'|'.join(GATES)})\b`?")
_COMMAND = re.compile(r"`twyman (\w+)[^`]*`")
_BUTTONS = {
    **{name: name.capitalize() for name in ("start", "stop", "pause", "resume", "restart", "ship", "replicate")},
    "share": "Raise the share",
    "approve": "Approve",
    "status": "Results",
}
_WORDS = {
    r"give --override and a --reason": "tick the override and give a reason",
    r"--reveal shows": "Revealing the results shows",
    r"`twyman approve \S+`": "approve it",
    r"Set `duration: (\d+)w`": r"Plan \1 weeks",
    r"(an )?`mde`": "lift worth finding",
    r"Name the metric that decides under `oec`, or use `template: safe-rollout`": "Choose one, or the safe rollout",
    r", like `guardrails: [^`]*`": "",
    r"`goal: decrease`": "“less is better”",
}
_TITLES = {
    "add": ("Created", "pencil"),
    "change": ("Edited", "pencil"),
    "remove": ("Removed", "cross"),
    "request": ("Start requested", "clock"),
    "approve": ("Approved", "check"),
    "override": ("Gate overridden", "warning"),
    "refuse": ("Start refused", "cross"),
    "cancel": ("Start cancelled", "cross"),
    "drop": ("Start dropped", "cross"),
    "start": ("Started", "play"),
    "restart": ("Restarted", "repeat"),
    "step": ("Ramp step", "trend"),
    "share": ("Share raised", "trend"),
    "widen": ("Widened", "trend"),
    "stall": ("Stalled", "warning"),
    "pause": ("Paused", "pause"),
    "resume": ("Resumed", "play"),
    "hold": ("Held", "pause"),
    "abort": ("Aborted", "ban"),
    "stop": ("Stopped", "stop"),
    "ship": ("Shipped", "check"),
    "verdict": ("Verdict", "flag"),
    "certify": ("A win to certify", "flag"),
    "replicate": ("Rerun started", "repeat"),
    "revise": ("Scorecard revised", "pencil"),
    "reveal": ("Hidden results revealed", "eye"),
    "failure": ("Analysis failed", "warning"),
    "alert": ("Warning", "warning"),
    "note": ("Note", "list"),
}
_GATE_SYMBOLS = {"passed": "check", "failed": "cross", "waiting": "clock"}


@dataclass(frozen=True)
class Told:
    time: datetime
    title: str
    symbol: str
    actor: str | None
    text: str
    is_minor: bool = False


def plain(text: str) -> str:
    """The server's own sentences name commands and keys, where a page has buttons and labels."""
    for pattern, words in _WORDS.items():
        text = re.sub(pattern, words, text)
    text = _CHECK.sub(lambda found: CHECKS.get(found[0], "").lower() or found[0], text)
    text = _GATE.sub(lambda found: f"“{GATES[found[1]]}”", text)
    text = _COMMAND.sub(lambda found: f"“{_BUTTONS[found[1]]}”" if found[1] in _BUTTONS else found[0], text)
    return re.sub(r"`([^`]*)`", r"\1", text)


def told(event: Event) -> Told:
    if event.actor is None and event.kind == "gate":
        name, _, message = event.text.partition(": ")
        symbol = _GATE_SYMBOLS.get(event.action, "minus")
        return Told(event.time, f"Gate “{GATES.get(name, name)}”: {event.action}", symbol, None, plain(message), True)
    if event.actor is None:
        return Told(event.time, "Alert", "bell", None, plain(event.text), True)
    detail, text = event.detail, event.text
    title, symbol = _TITLES.get(event.action, (event.action.capitalize(), "info"))
    if event.action == decisions.ACTION:
        title, symbol = f"Decision: {decisions.CHOICES[detail['choice']]}", "flag"
    if event.actor == "twyman":
        text = plain(text)
    subject = detail.get("winner") or detail.get("gate") or detail.get("variant")
    subject = subject or (setting(detail["share"]) if "share" in detail else "")
    return Told(event.time, f"{title}: {subject}" if subject else title, symbol, event.actor, text)
