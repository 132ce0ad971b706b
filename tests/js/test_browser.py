"""Real Chromium, on a page from another loopback origin, against a real server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest

from server.running import eventually
from server.support import spec
from twyman_sdk.rules import Rules

MARKUP = "</script><script>window.broken = true</script><!--"
PERSON = "Mozilla/5.0 (X11; Linux x86_64) Chrome/140.0.0.0"  # the analysis leaves a headless browser out, as a bot
SET_HIDDEN = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(self.server.html.encode())

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, server, context):
        super().__init__(("127.0.0.1", 0), Pages)
        self.twyman, self.context, self.errors = server, context, []
        plan = {"diagnostics": ["views"], "open_ended": True}  # a plan in days has no power in its first seconds
        server.apply(spec(params={"control": {"text": MARKUP}}, overrides={"tester-7": "green"}, **plan))
        server.post("/v1/experiments/checkout/start").raise_for_status()
        self.rules = Rules(server.get("/v1/config").json())
        self.html = f"""<!doctype html>{self.rules.script}<script type="module">
            import * as sdk from "{server.url}/static/twyman.js";
            Object.assign(window, sdk);
            window.made = (more) => new Client({{ url: "{server.url}", key: "{server.key("browser")}", ...more }});
        </script>"""
        context.on("weberror", self.errors.append)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def open(self, page=None):
        page = page or self.context.new_page()
        page.goto(f"http://127.0.0.1:{self.server_port}/")
        return page

    def stored(self, table):
        try:
            files = self.twyman.folder.glob(f"*/parquet/{self.twyman.environment}/{table}/*/*.parquet")
            return list({row["event_id"]: row for file in files for row in pq.read_table(file).to_pylist()}.values())
        except FileNotFoundError:  # it was merged meanwhile
            return self.stored(table)

    def awaited(self, table, count):
        return eventually(lambda: len(rows := self.stored(table)) >= count and rows)


@pytest.fixture
def site(browser, server):
    with browser.new_context(user_agent=PERSON) as context, Site(server, context) as site:
        yield site
        site.shutdown()
        assert site.errors == []


def test_a_page_assigns_at_once_from_what_was_rendered_and_exposes_once_across_pages(site):
    page = site.open()
    for queued in (1, 0):
        answer = page.evaluate("window.client = made(), client.assign('checkout', 'u1')")
        assert (answer["variant"], answer["enrolled"]) == (site.rules.evaluate("checkout", "u1").variant, True)
        assert (answer["params"], page.evaluate("window.broken")) == ({"text": MARKUP}, None)
        assert page.evaluate("async () => (await client.flush(60_000), client.status().sent)") == queued
        site.open(page)
    assert "tester-7" not in site.html
    assert site.awaited("exposures", 1)[0]["user_agent"] == PERSON


def test_a_hidden_tab_does_not_poll_and_learns_of_a_stop_on_its_return(site):
    page = site.open()
    with page.expect_response(lambda reply: reply.status == 304):
        page.evaluate("window.client = made({ pollInterval: 20, onChange: () => (window.changed = true) })")
    page.evaluate(SET_HIDDEN, True)
    page.evaluate("window.asked = 0, window.real = fetch, void (fetch = (...all) => (asked++, real(...all)))")
    page.wait_for_function("client.status().configAge > 500")
    site.twyman.post("/v1/experiments/checkout/stop").raise_for_status()
    assert page.evaluate("[asked, window.changed]") == [0, None]
    page.evaluate(SET_HIDDEN, False)
    page.wait_for_function("window.changed")
    assert page.evaluate("client.assign('checkout', 'u1').reason") == "stopped"


def test_events_outlive_the_page_even_those_of_its_last_handler(site):
    page = site.open()
    page.evaluate("""() => {
        const client = made({ flushInterval: 1e9, storage: null });
        client.track("click", "u1");
        addEventListener("pagehide", () => client.track("left", "u1"));
    }""")
    page.goto("about:blank")
    assert {row["event"] for row in site.awaited("events", 2)} == {"click", "left"}


def test_what_is_past_64_kib_is_sent_by_the_next_page(site):
    page = site.open()
    page.evaluate("""() => {
        const client = made({ flushInterval: 1e9 });
        for (let n = 0; n < 20; n++) client.track("view", "u1", n, { text: "é".repeat(5_000) });
        client.assign("checkout", "u1");
    }""")
    page.goto("about:blank")
    site.awaited("exposures", 1)
    assert 0 < len(site.awaited("events", 1)) < 7
    assert site.open(page).evaluate("made().flush(60_000)")
    assert sorted(row["value"] for row in site.awaited("events", 20)) == list(range(20))
    assert not site.stored("drops")


def test_without_storage_what_is_past_64_kib_is_reported(site):
    page = site.open()
    page.evaluate("""() => {
        const client = made({ flushInterval: 1e9, storage: null });
        for (let n = 0; n < 20; n++) client.track("view", "u1", n, { text: "x".repeat(10_000) });
    }""")
    page.goto("about:blank")
    [report] = site.awaited("drops", 1)
    assert (report["user_id"], report["count"], len(site.awaited("events", 5))) == ("u1", 15, 5)


def test_a_stream_goes_on_across_pages_and_tabs_and_each_id_has_its_own(site):
    tabs = [site.open(), site.open()]
    for turn, unit in enumerate(["visitor"] * 4 + ["account"] * 2 + ["visitor"]):
        script = "([unit, turn]) => { const client = made(); client.track('view', unit, turn); return client.close(); }"
        site.open(tabs[turn % 2]).evaluate(script, [unit, turn])
    rows = sorted(site.awaited("events", 7), key=lambda row: row["value"])
    assert [row["sequence"] for row in rows] == [1, 2, 3, 4, 1, 2, 5]
    assert len({row["stream"] for row in rows}) == 2


@pytest.mark.parametrize("store", ["LocalStore", "CookieStore"])
def test_a_store_keeps_the_variant_across_pages_and_ids(site, store):
    page = site.open()
    first = page.evaluate(f"made({{ sticky: new {store}() }}).assign('checkout', 'visitor').variant")
    script = f"""client = made({{ sticky: new {store}() }}),
        [...Array(20).keys()].map((unit) => client.assign("checkout", unit).variant)"""
    assert set(site.open(page).evaluate(script)) == {first}


def test_the_report_warns_when_one_arm_loses_requests(site):
    """Each visitor has a browser's storage, and sends one event from each of six pages. Only the network is faked."""
    site.open().evaluate("""async () => {
        const real = fetch, sent = [];
        let isLost = false;
        window.fetch = async (url, { body }) => {
            if (body && !isLost) sent.push([url, JSON.parse(body)]);
            return new Response("", { status: body ? 200 : 503 });
        };
        for (let visitor = 0; visitor < 200; visitor++) {
            localStorage.clear();
            for (let page = 0; page < 6; page++) {
                const client = made({ onProblem() {} });
                const { variant } = client.assign("checkout", visitor);
                isLost = variant === "green" && page > 0 && (visitor + page) % 3 === 0;
                client.track("view", visitor);
                await client.close();
            }
        }
        const [url, { key }] = sent[0], events = sent.flatMap(([, body]) => body.events);
        await real(url, { method: "POST", body: JSON.stringify({ key, events }) });
    }""")
    report = json.loads(site.twyman.command("report", "checkout", "--json").stdout)
    [finding] = [each for each in report["findings"] if each["check"] == "telemetry_loss"]
    assert (finding["status"], finding["variant"]) == ("warn", "green"), finding["message"]
    assert "Gaps in the sequence numbers" in finding["message"]


def test_the_file_needs_no_key_and_is_cached(server):
    reply = server.http.get("/static/twyman.js")
    assert (reply.status_code, reply.headers["Content-Encoding"]) == (200, "gzip")
    assert server.http.get("/static/twyman.js", headers={"If-None-Match": reply.headers["ETag"]}).status_code == 304
