"""The list of experiments."""

from collections.abc import Callable

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import overview
from twyman.service.overview import Glance

pages = Pages("experiments", Nav("Learn", "Experiments", "flask", "/{environment}/experiments"))


@pages.get("/{environment}/experiments", role="viewer")
def show(visit: Visit) -> Response:
    every = overview.listing(visit.here, visit.workspace)
    found = [each for each in every if _matches(visit, each)]
    views = {name: (label, list(filter(test, found))) for name, (label, test) in _views(visit).items()}
    view = visit.query("view") if visit.query("view") in views else ""
    paging = visit.paging(len(views[view][1]))
    rows = paging.of(views[view][1])
    return visit.render("experiments.html", is_empty=not every, views=views, view=view, rows=rows, paging=paging)


def _views(visit: Visit) -> dict[str, tuple[str, Callable[[Glance], object]]]:
    return {
        "": ("All", lambda _: True),
        "attention": ("Need a person", lambda each: each.needs),
        "running": ("Running", lambda each: each.is_running),
        "drafts": ("Not started", lambda each: not each.run),
        "ended": ("Ended", lambda each: each.run and not each.is_running),
        "mine": ("Mine", lambda each: visit.person.email in map(str.lower, each.plan.owners)),
    }


def _matches(visit: Visit, glance: Glance) -> bool:
    verdict, health, words = visit.query("verdict"), visit.query("health"), visit.query("q").casefold().split()
    if (health and glance.health != health) or (
        verdict and all(v.verdict != verdict for v in glance.verdicts.values())
    ):
        return False
    plan, learned = glance.plan, glance.decision.learned if glance.decision else None
    texts = [glance.key, glance.phase, plan.description, plan.hypothesis, plan.layer, learned, *plan.owners, *plan.oec]
    searched = " ".join(filter(None, texts)).casefold() if words else ""
    return all(word in searched for word in words)
