"""The scorecard as one self-contained page, or as a fragment for a notebook."""

from base64 import b64encode
from functools import cache
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from twyman import wording
from twyman.render import (
    charts,
    crowd,
    designs,
    display,
    figures,
    funnels,
    labels,
    looks,
    outlook,
    path_chart,
    plots,
    population,
    terms,
    trail_chart,
)
from twyman.scorecard import Scorecard

# Past this many results, the inside of a metric that does not decide stays unparsed until it is opened.
EAGER_RESULTS = 300


def to_html(card: Scorecard) -> str:
    return _render("page.html", card)


def to_notebook(card: Scorecard) -> str:
    """No ids and no styles outside its own root, so that several can share a page."""
    return _render("notebook.html", card)


@cache
def environment() -> Environment:
    """The templates and what their macros call. Other pages can extend it with `overlay`."""
    templates = Environment(
        loader=PackageLoader("twyman.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(display=display, figures=figures, labels=labels, plots=plots, wording=wording)
    templates.globals.update(crowd=crowd, designs=designs, looks=looks, outlook=outlook, trail_chart=trail_chart)
    templates.globals.update(charts=charts, path_chart=path_chart, funnels=funnels, population=population)
    templates.globals.update(terms=terms)
    templates.filters["check_name"] = labels.check_name
    return templates


def _render(template: str, card: Scorecard) -> str:
    script = asset("scorecard.js")
    context = {
        "card": card,
        "lazy": len(card.results) > EAGER_RESULTS,
        "style": styles(),
        "script": script,
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
    }
    return display.printable(environment().get_template(template).render(context))


def styles() -> Markup:
    return Markup().join(map(asset, ("scorecard.css", "findings.css", "metrics.css", "looks.css", "exhibits.css")))


@cache
def asset(name: str) -> Markup:
    source, _, _ = PackageLoader("twyman.render").get_source(environment(), name)
    return Markup(source.replace("\r\n", "\n"))  # a browser hashes the script with plain line feeds
