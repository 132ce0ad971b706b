"""A source that stops while the other logs go on, as a stale export does. It is a part of `telemetry_loss`."""

from collections.abc import Iterator
from dataclasses import dataclass

from twyman.checks.evidence import Evidence, Request
from twyman.scorecard import Finding

_LEAST_DAYS = 1.5  # a nightly export is a day behind
_WEEKEND_DAYS = 3  # from a Friday's date to a Monday's
_TIMES_ITS_PAUSE = 1.5
_FEWEST_MISSING = 30  # far past chance, since events come in bursts


@dataclass(frozen=True)
class Silence:
    source: str
    since: str  # its last event's time, in words
    days: float  # in which its events could have counted, and another log has rows
    days_seen: float  # from its first event to its last
    longest_pause: float  # among those
    daily_events: float
    metrics: tuple[str, ...]  # those that are built on it

    @property
    def is_unlike_it(self) -> bool:
        unseen_weekend = _WEEKEND_DAYS if self.days_seen < 7 else 0
        usual = max(_LEAST_DAYS, unseen_weekend, _TIMES_ITS_PAUSE * self.longest_pause)
        return self.days > usual and self.days * self.daily_events >= _FEWEST_MISSING


@dataclass(frozen=True)
class Silences(Request[tuple[Silence, ...]]):
    pass


def findings(evidence: Evidence) -> Iterator[Finding]:
    for each in evidence.ask(Silences()) or ():
        if each.is_unlike_it:
            yield Finding(
                "telemetry_loss",
                "warn",
                f"{each.source} stops at {each.since}, and the other logs go on for {each.days:.1f} more days. It had "
                f"about {each.daily_events:,.0f} events a day. Every unit counts as inactive in it from then on, which "
                "shrinks any gain and hides any harm.",
                "Export it again up to the cut-off. Or pass that time as --as-of, to analyse only what every log "
                "covers. If its rows always come this late, give the source a `lag`.",
                spoils=each.metrics,
            )
