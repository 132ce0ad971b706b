"""Who was left out, and what an effect on some units means for all of them, in words."""

from twyman import wording
from twyman.render import display, figures
from twyman.scorecard import Diluted, Excluded, Scorecard


def exclusion_text(each: Excluded) -> str:
    units = wording.listed(f"{count:,} from {variant}" for variant, count in each.units.items())
    events = f", and {wording.counted(each.events, 'event')} of the rest" if each.events else ""
    return f"Without {each.what}. Reason: {each.reason.rstrip('.')}. Units left out: {units}{events}."


def diluted_text(each: Diluted, card: Scorecard) -> str:
    if each.lift is not None and each.lift_interval:
        change, interval = figures.lift(each.lift), figures.lifts(each.lift_interval)
    else:
        info = next(info for info in card.metrics if info.name == each.metric)
        change, *ends = (figures.difference(value, info) for value in (each.difference, *each.interval))
        interval = " to ".join(ends)
    name = f"{each.metric}, {each.variant}" if len(card.verdicts) > 1 else each.metric
    reach = f"{wording.percent(each.triggered_share)} of units reached the change"
    doubt = "" if display.is_trusted(card, each.metric, each.variant) else " This cannot be trusted: see Health."
    return f"{name}: {change} ({interval}), as {reach}.{doubt}"
