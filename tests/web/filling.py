"""Sending a page's own form as a browser would, and waiting for the work that it starts."""

import asyncio
import json
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

from server.running import eventually
from twyman.store.events.wire import sort_events


class _Forms(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.forms, self._open, self._in_template = [], None, False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._in_template |= tag == "template"
        if tag == "form":
            self.forms.append((given.get("action"), defaultdict(list)))
        elif self._in_template:
            return
        elif tag in ("input", "select", "textarea") and "name" in given:
            values = self.forms[-1][1][given["name"]]
            values.append(None if tag == "select" else given.get("value", ""))
            self._open = None if tag == "input" else (tag, values)
        elif tag == "option" and self._open and (self._open[1][-1] is None or "selected" in given):
            self._open[1][-1] = given["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self._open[1][-1] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        self._in_template &= tag != "template"
        self._open = None if tag in ("select", "textarea") else self._open


def fields_of(page):
    """Of the form that posts to the page's own address. Each has a list of values."""
    return next(
        dict(fields)
        for action, fields in _Forms(page.text).forms
        if action == page.url.raw_path.decode().partition("?")[0]
    )


def resend(client, page, fields=None, **more):
    return client.post(page.url.copy_with(query=None), data=fields_of(page) | (fields or {}) | more)


def finished(client, page):
    """The page that a job leads to."""

    def look():
        found = client.get(page.url)
        return found if "/jobs/" not in found.url.path or "data-refresh" not in found.text else None

    return eventually(look)


def fragment(client, page, name):
    """A part of the page, once it has stopped refreshing."""
    if not (waiting := re.search(rf'id="{name}"[^>]* data-refresh="([^"]*)"', page.text)):
        return page
    return eventually(lambda: (found := client.get(waiting[1])) and "data-refresh" not in found.text and found)


def track(site, units=600, days=5):
    """Everyone views, and every fourth unit buys for 10 or 30. Only those who pay 30 have the plan `pro`."""
    events = []
    for number in range(units):
        who = {
            "type": "track",
            "unit": f"u{number}",
            "time": site.clock.now.timestamp() - 86_400 * (number % days) - 600,
        }
        events.append(who | {"event": "view", "properties": {"page": "home"}})
        if number % 4 == 0:
            value, plan = (30, "pro") if number % 8 else (10, "free")
            events.append(who | {"event": "purchase", "value": value, "properties": {"plan": plan}})
    send(site, events)


def send(site, events):
    appending = site.here.log.append(site.environment, sort_events([json.dumps(each).encode() for each in events]))
    with ThreadPoolExecutor(1) as thread:  # Playwright keeps a loop running on this one
        thread.submit(asyncio.run, appending).result()
