"""The app's templates are `web/NAME`. They may import the report's, which have no prefix."""

from datetime import datetime
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader

from twyman import wording
from twyman.render import html
from twyman.server.web import assets, conditions, experiment_words, forms
from twyman.server.web.icons import icon
from twyman.service import passwords

_SPANS = (("year", 31_557_600), ("month", 2_629_800), ("day", 86_400), ("hour", 3600), ("minute", 60))


@cache
def environment() -> Environment:
    own = PrefixLoader({"web": PackageLoader("twyman.server.web")})
    templates = html.environment().overlay(loader=ChoiceLoader([own, PackageLoader("twyman.render")]))
    # An overlay shares both mappings with the report's environment until it is given its own.
    templates.globals = templates.globals | {"assets": assets, "conditions": conditions, "icon": icon}
    templates.globals |= {"plain": experiment_words.plain, "GATES": experiment_words.GATES}
    templates.globals["shortest_password"] = passwords.SHORTEST
    templates.filters = templates.filters | {"relative": relative, "utc": wording.utc, "untyped": forms.untyped}
    return templates


def relative(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    for noun, length in _SPANS:
        if abs(seconds) >= length:
            span = wording.counted(round(abs(seconds) / length), noun)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"
