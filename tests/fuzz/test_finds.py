"""Input that once gave a traceback, or took time or memory without bound."""

import asyncio
import gzip
import socket
import zipfile
from contextlib import suppress

import pytest
import uvicorn
from uvicorn.server import ServerState

import twyman
from benchmarks import refusals
from fuzz.samples import ARMS, DESIGNED, SERVED, spec_of
from twyman.analysis.history import reading
from twyman.api.sdk_config import sdk_config
from twyman.engines.inputs.sheet_size import require_few_cells
from twyman.errors import InputError
from twyman.server import protocol
from twyman.spec.load import from_mapping
from twyman.spec.table import table_options
from twyman_sdk.rules import Rules

NOT_UTF8 = b"2\xa0%".decode(errors="surrogateescape")  # as Python reads such a command line


def spec_with(experiment, **more):
    return from_mapping(spec_of(experiment, sources={"events": {}}, **more))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"goals": "speed=down"}, "--goals speed: 'down' is not allowed. Choose from 'increase', 'decrease'"),
        ({"mde": NOT_UTF8}, r"--mde: '2\?%' is not a share"),
        ({"control": NOT_UTF8}, "--control: .* text in UTF-8"),
        ({NOT_UTF8: 1}, "text in UTF-8"),
        ({"mde": "x" * 10**6}, r"^--mde: 'x{60}\.\.\.' is not a share"),
    ],
)
def test_an_option_is_refused_in_words(options, words):
    with pytest.raises(InputError, match=words):
        table_options(options)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            {"design": {"kind": "pairs", "by": "city", "pairs": [["a", "b"], ["c"]]}},
            r"pairs\[1]: this list is too short",
        ),
        ({"duration": NOT_UTF8}, "is not a duration"),
        ({"start": NOT_UTF8}, "is not a date"),
        ({"targeting": {"age": {"above": NOT_UTF8}}}, "is not a number"),
        ({"phases": refusals.phases(1001)}, "1,001 phases. Keep at most 1,000"),
        ({"diagnostics": [f"m{n}" for n in range(10_000)]}, "10,001 metrics"),
    ],
)
def test_an_experiment_is_refused_in_words(keys, words):
    names = ["bought", *keys.get("diagnostics", ())]
    with pytest.raises(InputError, match=words):
        spec_with(
            ARMS | {"variants": {"a": 1, "b": 1}, "control": "a"} | keys,
            metrics={name: {"kind": "count"} for name in names},
        )


def test_an_odd_name_keeps_no_other_entry_from_a_page():
    config, _ = sdk_config(spec_with(SERVED, experiments={"checkout": SERVED, "cities": DESIGNED[3]}), public=False)
    config["private_attributes"] = [{}]
    config["experiments"]["checkout"]["targeting"][0]["attribute"] = 5
    config["experiments"]["cities"]["groups"]["assigned"]["green"][0] = 5
    assert '"dark":' in Rules(config).script


def test_a_report_is_unpacked_only_up_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_REPORT_BYTES", 2**20)
    (tmp_path / "r.json.gz").write_bytes(gzip.compress(b'{"schema": 1' + b" " * 2**22) + b"never reached")
    with pytest.raises(InputError, match="over 1 MiB"):
        twyman.history(tmp_path / "r.json.gz")


@pytest.mark.parametrize(
    ("cell", "is_refused"),
    [
        (b'<c r="XFD1048576"><v>1</v></c>', True),
        (b'<x:c s="1" r="ZZ999999" t="n"><x:v>1</x:v></x:c>', True),
        (b'<c r="XFD1048576" s="1"/>', False),  # formatting alone takes no memory
        (b'<c r="XFD1048576" s="1"></c>', False),
        (b'<c r="Z1048576"><v>1</v></c>', False),
    ],
)
def test_a_stray_value_far_from_the_table(tmp_path, monkeypatch, cell, is_refused):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(refusals.workbook([b" " * (2**20 - 30), cell])) as book:
        if is_refused:
            with pytest.raises(InputError, match="as far as column"):
                require_few_cells("t.xlsx", book)
        else:
            assert require_few_cells("t.xlsx", book) is None


async def _echo_size(scope, receive, send):
    size, more = 0, True
    while more:
        message = await receive()
        size, more = size + len(message.get("body", b"")), message.get("more_body")
    await send({"type": "http.response.start", "status": 200, "headers": [(b"connection", b"close")]})
    await send({"type": "http.response.body", "body": b"size %d" % size})


def reply_to(request):
    """All that the server says before it hangs up."""

    async def exchange():
        loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
        config = uvicorn.Config(_echo_size, ws="none", log_config=None, access_log=False)
        await loop.connect_accepted_socket(lambda: protocol.Limited(config, ServerState(), {}), theirs)
        reply = b""
        with ours, suppress(ConnectionError):
            ours.setblocking(False)
            with suppress(ConnectionError):
                await loop.sock_sendall(ours, request)
            while piece := await asyncio.wait_for(loop.sock_recv(ours, 1000), 60):
                reply += piece
        return reply

    return asyncio.run(exchange())


def test_the_head_of_a_request_is_limited_and_its_body_is_not():
    assert b"headers are over 262,144 bytes" in reply_to(b"GET / HTTP/1.1\r\nA: " + b"a" * 2**20)
    assert b"size 1000000" in reply_to(b"POST / HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n" + b"a" * 10**6)


@pytest.mark.parametrize("start", [b"", b"GET / HT", b"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n"])
def test_a_request_that_stalls_loses_its_connection(start, monkeypatch):
    monkeypatch.setattr(protocol, "MOST_SECONDS", 0.01)
    assert reply_to(start) == b""
