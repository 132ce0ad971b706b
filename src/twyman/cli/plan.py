"""`twyman plan`."""

from pathlib import Path
from typing import Annotated

import typer

from twyman.cli import console
from twyman.cli.options import Text, option


def plan(
    spec: Annotated[
        Text, typer.Argument(metavar="[SPEC]", help="A spec whose past events are replayed. Or give --baseline.")
    ] = None,
    baseline: Annotated[Text, option("0.05", "The metric's present value: a rate, or a mean with --sd.")] = None,
    sd: Annotated[Text, option("X", "The standard deviation over units, for a mean.")] = None,
    skewness: Annotated[Text, option("X", "The skewness over units, to check a mean against the guard.")] = None,
    mde: Annotated[Text, option("5%", "The smallest relative lift that is worth finding.")] = None,
    units: Annotated[Text, option("N", "The size, over all variants.")] = None,
    weeks: Annotated[Text, option("N", "The length. Without a spec it needs --daily-units.")] = None,
    daily_units: Annotated[Text, option("N", "The new units that enter each day, over all variants.")] = None,
    weights: Annotated[Text, option("90,10", "The split, with the control first. Default: two equal arms.")] = None,
    power: Annotated[Text, option("80%", "The chance of finding a real effect.")] = None,
    alpha: Annotated[Text, option("0.05", "The false-positive rate.")] = None,
    sides: Annotated[int | None, option("1|2", "One-sided or two-sided tests. Default: 2.")] = None,
    fixed: Annotated[bool, typer.Option("--fixed", help="Plan for one look at the end, not daily ones.")] = False,
    cluster_size: Annotated[Text, option("N", "Clusters are randomised, with this many units on average.")] = None,
    icc: Annotated[Text, option("0.02", "Clusters: the correlation between two units of one.")] = None,
    size_variation: Annotated[
        Text, option("0.5", "Clusters: their sizes' deviation over the mean. Default: 0.")
    ] = None,
    experiment: Annotated[Text, option("KEY", "Spec: which experiment, when there are several.")] = None,
    source: Annotated[Text, option("NAME", "Spec: the source whose events enrol a unit. Default: any.")] = None,
    as_of: Annotated[Text, option("TIME", "Spec: replay the weeks before this time. Default: the start.")] = None,
    engine: Annotated[str, option("URL", "Spec: where the queries run. Default: duckdb.")] = "duckdb",
    json: Annotated[bool, typer.Option("--json", help="Print the plan as JSON.")] = False,
    html: Annotated[Path | None, option("FILE", "Write the plan as one HTML page.")] = None,
) -> None:
    """Work out the units and weeks that a test needs, its power, or the effect that it can detect."""
    from twyman import api
    from twyman.api.specs import SPEC_NAME
    from twyman.render.plan import to_text

    if spec is None and baseline is None and Path(SPEC_NAME).is_file():
        spec = SPEC_NAME
    with console.progress() as step:
        answer = api.plan(
            spec, baseline=baseline, sd=sd, skewness=skewness, mde=mde, units=units, weeks=weeks,
            daily_units=daily_units, weights=weights, power=power, alpha=alpha, sides=sides, fixed=fixed,
            cluster_size=cluster_size, icc=icc, size_variation=size_variation,
            experiment=experiment, source=source, as_of=as_of, engine=engine, progress=step,
        )  # fmt: skip
    if html:
        answer.write_html(html)
        console.say(f"Wrote {html}")
    print(answer.to_json() if json else to_text(answer, encoding=console.encoding()))
