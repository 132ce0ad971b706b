"""The team of `twyman demo --serve`: its definitions, and what each of its changes truly does."""

from dataclasses import dataclass, field
from typing import Any, Literal

ANA, BEN, CHLOE, DEV = (f"{name}@example.org" for name in ("ana", "ben", "chloe", "dev"))
TEAM: dict[str, tuple[str, Literal["viewer", "experimenter", "admin"]]] = {
    ANA: ("Ana Moreno", "admin"),
    BEN: ("Ben Okafor", "experimenter"),
    CHLOE: ("Chloe Lindqvist", "experimenter"),
    DEV: ("Dev Raman", "experimenter"),
    "erin@example.org": ("Erin Walsh", "viewer"),
}
DAYS = 24  # that the shop has been tracking events
INCIDENT = "new-payment-provider"


@dataclass(frozen=True)
class Story:
    plan: dict[str, Any]  # as a spec has it
    lifts: dict[str, float] = field(default_factory=dict)  # of the treatment, on the chance of each event in a visit
    fades: bool = False
    loses_safari: bool = False  # the treatment leaves the page before some exposures are sent
    started: int | None = None  # days ago
    ending: tuple[Literal["ship", "drop"], str] | None = None  # with what was learned

    @property
    def owner(self) -> str:
        return str(self.plan["owners"][0])


def _metric(kind: str, event: str, description: str, owner: str, **more: object) -> dict[str, object]:
    return {"kind": kind, "where": f"event = '{event}'", "description": description, "owners": [owner], **more}


def _plan(owner: str, treatment: str, description: str, hypothesis: str, **more: object) -> dict[str, Any]:
    return {
        "template": "ab",
        "description": description,
        "hypothesis": hypothesis,
        "owners": [owner],
        "variants": {"control": 50, treatment: 50},
        "oec": ["bought"],
        "ramp": [{"share": "50%", "hold": "3h", "units": 20}, {"share": "100%"}],
        **more,
    }


_STEPS = {"viewed": "event = 'page_view'", "added": "event = 'add_to_cart'", "paid": "event = 'purchase'"}
_EVERYDAY = {"diagnostics": ["revenue", "added_to_cart", "checkout_funnel"], "segments": ["country", "browser"]}

SHARED: dict[str, Any] = {
    "metrics": {
        "bought": _metric("conversion", "purchase", "Users who bought anything.", ANA),
        "revenue": _metric("sum", "purchase", "What a user spent, in dollars.", ANA, value="value"),
        "added_to_cart": _metric("conversion", "add_to_cart", "Users who put something in the cart.", BEN),
        "product_clicks": _metric("count", "product_click", "Products that a user opened from a list.", CHLOE),
        "saw_an_error": _metric("conversion", "error", "Users who met an error page.", DEV, goal="decrease"),
        "load_time": _metric("mean", "page_view", "Milliseconds to load a page.", DEV, value="value", goal="decrease"),
        "checkout_funnel": {"kind": "funnel", "steps": _STEPS, "description": "Visit to sale.", "owners": [BEN]},
    },
    "templates": {"all": {"guardrails": ["saw_an_error"], "plausible": "40%"}},
    "flags": {
        "dark-mode": {"description": "The dark theme, for a quarter of users so far.", "share": "25%"},
        "gift-wrap": {"description": "Gift wrapping, where a warehouse offers it.", "targeting": {"country": ["US"]}},
        "results-per-page": {"description": "Longer lists on a desktop.", "targeting": {"device": ["desktop"]}}
        | {"value": 48, "default": 24},
    },
}

STORIES = {
    "free-shipping-banner": Story(
        _plan(
            BEN,
            "banner",
            "Say on every page that shipping is free over $50.",
            "Shipping cost is the most common reason given for leaving, so naming the threshold early will sell more.",
            prediction="+20%",
        ),
        {"purchase": 0.26},
        started=23,
        ending=("ship", "People did not know that shipping could be free. Saying so sold more than any discount."),
    ),
    "bigger-thumbnails": Story(
        _plan(
            CHLOE,
            "large",
            "Three large pictures in a row, in place of five small ones.",
            "People buy with their eyes, so larger pictures will sell more.",
            prediction="+10%",
            mde="10%",
        ),
        started=23,
        ending=("drop", "Picture size does not matter. We will spend no more on the layout of lists."),
    ),
    "newsletter-popup": Story(
        _plan(
            ANA,
            "popup",
            "Offer 5% off for an e-mail address, on the first page.",
            "A small discount at the door will turn more visitors into buyers.",
            prediction="+5%",
            responses={"harm": "alert"},
        ),
        {"add_to_cart": -0.18},
        started=23,
        ending=("drop", "The popup drove away more buyers than the discount won. Ask for addresses after a sale."),
    ),
    "recently-viewed": Story(
        _plan(
            CHLOE,
            "shelf",
            "A shelf of recently viewed products under each list.",
            "People compare before they buy, so a quick way back will be used.",
            oec=["product_clicks"],
            prediction="+10%",
        ),
        {"product_click": 0.22},
        started=23,
        ending=("ship", "People go back to what they have seen far more than we thought. Try it in e-mail next."),
    ),
    "one-page-checkout": Story(
        _plan(
            BEN,
            "one-page",
            "Address, delivery and payment on one page, in place of three.",
            "Each page of the checkout loses people, so one page will turn more carts into sales.",
            prediction="+10%",
            duration="3w",
            params={"control": {"pages": 3}, "one-page": {"pages": 1}},
            **_EVERYDAY,
        ),
        {"purchase": 0.26},
        started=18,
    ),
    "new-landing-page": Story(
        _plan(
            ANA,
            "redirect",
            "Send visitors on to the redesigned landing page.",
            "A page with one clear offer will sell more than today's list of everything.",
            prediction="+6%",
            duration="3w",
            responses={"mismatch": "hold"},
            **_EVERYDAY,
        ),
        loses_safari=True,
        started=18,
    ),
    "animated-badges": Story(
        _plan(
            CHLOE,
            "animated",
            "The badges on new products move.",
            "Movement draws the eye, so people will open more products.",
            oec=["product_clicks"],
            diagnostics=["bought"],
            prediction="+15%",
            plausible="80%",
            duration="3w",
            layer="listings",
        ),
        {"product_click": 0.6},
        fades=True,
        started=18,
    ),
    INCIDENT: Story(
        _plan(
            DEV,
            "new-provider",
            "Move card payments to the cheaper provider.",
            "Customers should notice nothing, and we save on fees.",
            template="safe-rollout",
            oec=[],
            guardrails={"saw_an_error": "50%"},
            diagnostics=["bought"],
            ramp=[{"share": "10%", "hold": "20s", "units": 30}, {"share": "40%", "hold": "10m"}, {"share": "100%"}],
        ),
        {"error": 14},
    ),
    "reviews-up-top": Story(
        _plan(
            BEN,
            "reviews-first",
            "Show the best review above the price.",
            "People trust other buyers, so a review in view will fill more carts.",
            oec=["added_to_cart"],
            diagnostics=["bought", "revenue"],
            prediction="+8%",
            mde="8%",
            layer="product-page",
        ),
        {"add_to_cart": 0.1},
    ),
}
