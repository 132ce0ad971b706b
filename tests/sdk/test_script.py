"""The configuration that an application writes into its pages."""

import json
import re

import jinja2

from sdk.support import AB, RUNNING, config_of
from twyman_sdk import Client

MARKUP = "</script><!--<script>&amp;\u2028"
SPEC = {
    "experiments": {
        "open": AB | {"params": {"a": {"text": MARKUP}}, "overrides": {"secret-tester": "b"}},
        "listed": AB | {"targeting": {"user_id": ["secret-user"]}},
        "secret-draft": AB,
    }
}
SERVED = {"open": RUNNING, "listed": RUNNING}


def content(config):
    with Client(config=config, sink=list) as client:
        page = jinja2.Template("{{ script }}", autoescape=True).render(script=client.config_script())
    return json.loads(re.fullmatch(r'<script type="application/json" id="twyman-config">([^<>&]*)</script>', page)[1])


def test_it_is_what_a_browser_key_gets():
    public = config_of(SPEC, SERVED, public=True)
    assert content(config_of(SPEC, SERVED)) == content(public) == public
    assert public["experiments"]["open"]["variants"][0]["params"] == {"text": MARKUP}


def test_what_this_sdk_does_not_know_stays_out():
    config = config_of(SPEC, SERVED) | {"lists": ["secret"]}
    config["experiments"]["open"]["testers"] = ["secret"]
    config["experiments"]["listed"]["targeting"] = [{"attribute": "x", "operator": "new", "value": ["secret"]}]
    assert "secret" not in json.dumps(content(config))


def test_it_is_empty_before_the_first_configuration():
    assert content({"format": 99}) is None
