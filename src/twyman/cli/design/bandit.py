"""`twyman design bandit`."""

from collections.abc import Callable
from typing import Annotated

from twyman.cli.design.output import Json, Key, Out, deliver
from twyman.cli.options import Text, option


def bandit(
    variants: Annotated[str, option("A,B,C", "The variants, the control first.")],
    oec: Annotated[str, option("METRIC", "The reward.")],
    guardrails: Annotated[str, option("A,B", "Metrics that must not be harmed.")] = "",
    duration: Annotated[str, option("14d", "How long it runs. Default: 14d.")] = "14d",
    batch: Annotated[str, option("1d", "How long the weights stay fixed. Default: 1d.")] = "1d",
    floor: Annotated[Text, option("10%", "The least share of a variant.")] = None,
    baseline: Annotated[Text, option("5%", "Forecast: the control's conversion rate.")] = None,
    lift: Annotated[Text, option("10%", "Forecast: the lift of the best treatment.")] = None,
    daily_units: Annotated[Text, option("N", "Forecast: new units a day.")] = None,
    key: Key = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Send more new units to the variants that are doing best, batch by batch."""
    from twyman.api.designs.bandit import bandit

    proposal = bandit(
        variants,
        oec,
        key=key,
        guardrails=guardrails or (),
        duration=duration,
        batch=batch,
        floor=floor,
        baseline=baseline,
        lift=lift,
        daily_units=daily_units,
    )
    deliver(proposal, out, json)


COMMANDS: tuple[Callable[..., None], ...] = (bandit,)
