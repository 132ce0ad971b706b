"""The true lift of each metric of the healthy shop."""

import numpy as np

from twyman.simulate.shop import EVENTS_A_VISIT, Visits

_LIFTED = ("orders", "revenue", "carts", "margin", "promo_clicks", "thank_yous")
_UNMOVED = ("visits", "came_back", "order_value", "basket", "load_time", "load_p95", "cookie_resets")


def true_lifts(visits: Visits, lift: float) -> dict[str, float]:
    """Of each treatment over the control, before any cap or fault."""
    promo, link = EVENTS_A_VISIT["promo_click"], EVENTS_A_VISIT["link_click"]
    return {
        **dict.fromkeys(_LIFTED, float(lift)),
        **dict.fromkeys(["bought", "checkout"], _buyers(visits, 1 + lift) / _buyers(visits, 1) - 1),
        "clicks": lift * promo / (promo + link),
        **dict.fromkeys(_UNMOVED, 0.0),
    }


def _buyers(visits: Visits, factor: float) -> float:
    """Expected, if everyone had this effect. Repeat buyers make their lift less than that of orders."""
    chance = (factor * visits.cart_chance * visits.checkout_chance)[visits.during]
    return float(-np.expm1(np.bincount(visits.user[visits.during], np.log1p(-chance))).sum())
