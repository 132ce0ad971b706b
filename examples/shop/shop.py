"""A shop with one product and one experiment. The five lines that run the experiment are numbered."""

import os
from pathlib import Path
from uuid import uuid4

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.templating import Jinja2Templates

from twyman_sdk import Client  # 1

URL = os.environ["TWYMAN_URL"]
PRICE, USUAL_SHIPPING = 34.0, 4.9

twyman = Client(url=URL, key=os.environ["TWYMAN_SDK_KEY"])  # 2
pages = Jinja2Templates(Path(__file__).parent)


def shipping_for(visitor, request):
    device = "phone" if "Mobile" in request.headers.get("user-agent", "") else "computer"
    offer = twyman.assign("free-shipping", visitor, {"device": device})  # 3
    return offer.params.get("shipping", USUAL_SHIPPING)  # 4


async def product(request):
    visitor = request.cookies.get("visitor") or uuid4().hex
    context = {
        "price": PRICE,
        "shipping": shipping_for(visitor, request),
        "config_script": twyman.config_script(),
        "settings": {"url": URL, "key": os.environ["TWYMAN_BROWSER_KEY"], "visitor": visitor},
    }
    response = pages.TemplateResponse(request, "page.html", context, headers={"Cache-Control": "no-store"})
    response.set_cookie("visitor", visitor, max_age=365 * 86_400, httponly=True)
    return response


async def buy(request):
    if not (visitor := request.cookies.get("visitor")):
        return PlainTextResponse("Please open the shop first.", 400)
    total = PRICE + shipping_for(visitor, request)
    twyman.track("purchase", visitor, value=total)  # 5
    return PlainTextResponse(f"Thank you. That will be ${total:.2f}.")


app = Starlette(routes=[Route("/", product), Route("/buy", buy, methods=["POST"])])
