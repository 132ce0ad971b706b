"""Simulated shoppers. They know nothing of the experiment: they read the page, and like free shipping."""

import random
import re
from uuid import uuid4

import httpx

ADDS_TO_CART = 0.5
THEN_BUYS = {False: 0.3, True: 0.6}  # without and with free shipping


def go_shopping(shop_url, twyman_url, browser_key, count):
    draw = random.Random()
    with httpx.Client(trust_env=False, timeout=30) as http:
        for _ in range(count):
            http.cookies.clear()
            http.headers["User-Agent"] = draw.choice(["Mozilla/5.0 (Android 14; Mobile)", "Mozilla/5.0 (Macintosh)"])
            page = http.get(shop_url).raise_for_status()
            if draw.random() >= ADDS_TO_CART:
                continue
            # They run no scripts, so they send what the page would.
            click = {"type": "track", "id": uuid4().hex, "unit": page.cookies["visitor"], "event": "add_to_cart"}
            http.post(f"{twyman_url}/v1/events", json={"key": browser_key, "events": [click]}).raise_for_status()
            if draw.random() < THEN_BUYS[bool(re.search(r'id="shipping">with free', page.text))]:
                http.post(f"{shop_url}/buy").raise_for_status()
