"""The shop's one command, with a visit in real Chromium while it is open."""

import re
import subprocess
import sys
from pathlib import Path

from render.test_browser import browser

__all__ = ["browser"]

RUN = Path(__file__).parents[2] / "examples" / "shop" / "run.py"


def test_the_shop_runs_from_assignment_to_report(browser, tmp_path):
    command = [sys.executable, RUN, "--shoppers", "1200", "--wait"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        try:
            url = next(found[1] for line in run.stdout if (found := re.search(r"open at (\S+)", line)))
            page, errors = browser.new_page(), []
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            is_free = "free" in page.inner_text("#shipping")
            with page.expect_response("**/v1/events") as upload:
                page.click("#add")
            assert (upload.value.json(), errors) == ({"accepted": 1, "rejected": 0}, [])
            page.click("#cart button")
            page.get_by_text("$34.00." if is_free else "$38.90.").wait_for()
            report = run.communicate("\n", timeout=120)[0]
        finally:
            run.terminate()
    assert run.returncode == 0
    assert "exposures: 1,201 of 1,201 rows used" in report
    control, free = map(float, re.search(r"bought +([\d.]+)% +([\d.]+)%", report).groups())
    assert 7 < control < 23 and 20 < free < 40  # over five standard errors from 15 and 30
    assert list(tmp_path.iterdir()) == []
