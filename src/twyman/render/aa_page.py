"""The A/A harness's findings as one self-contained page, or as a fragment for a notebook."""

from twyman.analysis.aa.outcome import Calibration
from twyman.render import aa, display
from twyman.render.html import asset, environment


def to_html(found: Calibration, *, embedded: bool = False) -> str:
    style = asset("scorecard.css") + asset("aa.css")
    template = environment().get_template("aa.html")
    return display.printable(template.render(found=found, aa=aa, style=style, embedded=embedded))
