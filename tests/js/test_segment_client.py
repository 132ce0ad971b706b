"""Segment's own browser client in real Chromium, on a page from another loopback origin."""

import shutil
import subprocess
from pathlib import Path

import pytest

from js.test_browser import site

__all__ = ["site"]

SEND = """async ([writeKey, cdnURL]) => {
    const [analytics] = await AnalyticsNext.AnalyticsBrowser.load({ writeKey, cdnURL });
    await analytics.identify("u1");
    await analytics.track("Experiment Viewed", { experiment_id: "checkout", variation_id: "green" });
    await analytics.track("Order Completed", { revenue: 12.5 });
}"""


@pytest.fixture(scope="module")
def bundle():
    if not (node := shutil.which("node")):
        pytest.skip("node is not on PATH")
    asked = "require.resolve('@segment/analytics-next/dist/umd/index.js')"
    found = subprocess.run([node, "-p", asked], cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    if found.returncode:
        pytest.skip("Segment's client is not installed: npm install --prefix tests/js --no-package-lock")
    return found.stdout.strip()


def test_segments_browser_client_reaches_the_collector_and_nothing_else(bundle, site):
    trouble = []
    site.context.route(
        lambda url: not url.startswith("http://127.0.0.1:"),
        lambda route: (trouble.append(route.request.url), route.abort()),
    )
    site.context.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page = site.open()
    page.add_script_tag(path=bundle)
    page.evaluate(SEND, [site.twyman.key("browser"), site.twyman.url])
    [seen], [bought] = site.awaited("exposures", 1), site.awaited("events", 1)
    assert (seen["user_id"], seen["experiment"], seen["variant"]) == ("u1", "checkout", "green")
    assert (bought["user_id"], bought["event"], bought["value"]) == ("u1", "Order Completed", 12.5)
    assert trouble == []
