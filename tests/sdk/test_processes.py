"""Real processes that fork and exit, with nothing but the standard library on their path."""

import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest

from sdk.support import KEY

SOURCE = Path(__file__).parents[2] / "sdk" / "python"


def run(collector, script, path=SOURCE):
    prelude = f"""
        import os, sys, time
        sys.path.insert(0, {str(path)!r})
        from twyman_sdk import Client
        def connect(**options):
            return Client({collector.url!r}, {KEY!r}, flush_interval=60, **options)
    """
    program = textwrap.dedent(prelude) + textwrap.dedent(script)
    return subprocess.run(
        [sys.executable, "-IS", "-c", program], capture_output=True, text=True, timeout=60, check=True
    )


def tracked(collector):
    """With repeats, which the collector's count by id would hide."""
    return sorted(event["event"] for body in collector.uploads for event in body["events"])


def test_a_short_process_delivers_at_exit(collector):
    assert run(collector, "connect().track('purchase', 'u1')").stderr == ""
    assert tracked(collector) == ["purchase"]


@pytest.mark.parametrize("fault", ["down", "hung"])
def test_exit_meets_its_deadline_and_reports_the_loss(collector, fault):
    if fault == "down":
        collector.script = [(503, {"Retry-After": "300"})]
    else:
        collector.answering.clear()
    assert "1 dropped" in run(collector, "connect(start_wait=0, close_timeout=0.3).track('purchase', 'u1')").stderr


def test_after_a_fork_each_event_is_sent_once_and_everyone_polls(collector):
    script = """
        client = connect(poll_interval=0.02, start_wait=0)
        client.track("parent", "u1")

        def await_a_poll():
            began = time.time()
            while (age := client.status().config_age) is None or time.time() - age < began + 0.05:
                time.sleep(0.01)

        for child in ("first", "second"):
            if not os.fork():
                client.track(child, "u1")
                await_a_poll()
                sys.exit()
        assert [os.wait()[1], os.wait()[1]] == [0, 0]
        await_a_poll()
    """
    run(collector, script)
    assert tracked(collector) == ["first", "parent", "second"]
    assert len(collector.stored) == 3


def test_a_multiprocessing_worker_delivers_at_exit(collector):
    script = """
        import multiprocessing
        client = connect()
        for work in (lambda: client.track("inherited", "u1"), lambda: connect().track("own", "u1")):
            worker = multiprocessing.get_context("fork").Process(target=work)
            worker.start()
            worker.join()
    """
    run(collector, script)
    assert tracked(collector) == ["inherited", "own"]


def test_a_fork_amid_busy_threads_does_not_hang(collector):
    script = """
        import threading
        client = Client(config=connect(start_wait=20).rules.config, sink=len)
        busy = lambda: [client.assign("exp", n) and None for n in range(200_000)]
        threading.Thread(target=busy, daemon=True).start()
        for n in range(10):
            if not os.fork():
                os._exit(not (client.assign("exp", "child").enrolled and client.flush() and client.status().sent == 1))
            assert os.wait()[1] == 0
    """
    run(collector, script)


def test_the_sdk_builds_alone(collector, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, SOURCE], check=True, capture_output=True)
    [wheel] = tmp_path.glob("twyman_sdk-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "twyman_sdk/py.typed" in archive.namelist()
    run(collector, "connect().track('purchase', 'u1')", wheel)
    assert tracked(collector) == ["purchase"]
