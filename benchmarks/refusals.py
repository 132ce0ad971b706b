"""Input past each limit, given to the real command and the real server under a cap on memory and time.

It fails unless each is refused in our own words. `python -m benchmarks.refusals WORD` runs the cases with that word.
"""

import gzip
import json
import os
import re
import resource
import socket
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, suppress
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

MEMORY = 2**30
CPU_SECONDS = 20
MIB = 2**20
TWYMAN = [sys.executable, "-m", "twyman"]

_ARMS = {"variants": {"a": 1, "b": 1}, "control": "a"}
_ROWS = b"variant,y\n" + b"a,1\nb,2\na,3\nb,5\n" * 5
_EVENTS = b"user_id,timestamp,variant,y\n1,2026-03-02,a,1\n2,2026-03-02,b,2\n"
_OFFICE = "http://schemas.openxmlformats.org"
_RELATION = f"{_OFFICE}/officeDocument/2006/relationships"


@dataclass(frozen=True)
class Outcome:
    name: str
    is_refused: bool
    seconds: float
    words: str


def capped() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def saved(name: str, content: bytes) -> str:
    Path(name).write_bytes(content)
    return name


def bomb(start: bytes, filler: bytes, mebibytes: int) -> bytes:
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler))) * mebibytes


def spec(metrics: object = None, **experiment: object) -> str:
    log = {"path": saved("events.csv", _EVENTS)}
    document = {"exposures": log, "sources": {"e": log}, "metrics": metrics, "experiments": {"x": _ARMS | experiment}}
    return saved("t.yaml", json.dumps(document).encode())


def filtered(where: str) -> str:
    return spec({"m": {"kind": "count", "where": where}}, oec="m")


def workbook(rows: Iterable[bytes]) -> str:
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, kind, target in (
            ("_rels/.rels", "officeDocument", "xl/workbook.xml"),
            ("xl/_rels/workbook.xml.rels", "worksheet", "worksheets/sheet1.xml"),
        ):
            link = f'<Relationship Id="r1" Type="{_RELATION}/{kind}" Target="{target}"/>'
            book.writestr(name, f"<Relationships>{link}</Relationships>")
        sheets = '<sheets><sheet name="data" sheetId="1" r:id="r1"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{_RELATION}">{sheets}</workbook>')
        with book.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet:
            for piece in chain([b"<worksheet><sheetData>"], rows, [b"</sheetData></worksheet>"]):
                sheet.write(piece)
    return "t.xlsx"


def _aliases() -> bytes:
    return b"x-0: &n0 [a]\n" + b"".join(b"x-%d: &n%d [%b]\n" % (n + 1, n + 1, b"*n%d," % n * 9) for n in range(12))


def phases(count: int) -> list[object]:
    return [
        {"start": f"2026-03-02T{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}", "weights": {"a": 1, "b": n + 1}}
        for n in range(count)
    ]


def _counts(count: int) -> dict[str, object]:
    return {f"m{n}": {"kind": "count"} for n in range(count)}


def _columns(count: int) -> bytes:
    names = b",".join(b"c%d" % n for n in range(count))
    return b"variant," + names + b"".join(b"\n" + arm + b",%d" % n * count for n, arm in enumerate([b"a", b"b"] * 3))


COMMANDS: dict[str, Callable[[], list[str]]] = {
    "spec: 100 MiB": lambda: ["analyze", saved("t.yaml", b"#" * 100 * MIB)],
    "spec: a million brackets": lambda: ["analyze", saved("t.yaml", b"a: " + b"[" * MIB)],
    "spec: aliases of aliases": lambda: ["analyze", saved("t.yaml", _aliases())],
    "spec: two million values": lambda: ["analyze", saved("t.yaml", b"a: [" + b"1," * (2 * MIB - 9) + b"]")],
    "spec: a long name that is nearly right": lambda: [
        "analyze",
        spec({"ab" * 400 + "c": {"kind": "count"}}, oec="ab" * 100_000),
    ],
    "spec: 12,000 metrics": lambda: ["analyze", spec(_counts(12_000), diagnostics=list(_counts(12_000)))],
    "spec: 5,000 phases": lambda: ["analyze", spec(_counts(1), oec="m0", phases=phases(5000))],
    "spec: 5,000 variants": lambda: ["analyze", spec(variants=dict.fromkeys(map(str, range(5000)), 1))],
    "spec: 3,000 covariates": lambda: ["analyze", spec(_counts(1), oec="m0", covariates=list(_counts(3000)))],
    "expression: 1 MiB": lambda: ["analyze", filtered("y = 1 OR " * 120_000)],
    "expression: 10,000 terms": lambda: ["analyze", filtered("y=1 OR " * 10_000 + "y=2")],
    "expression: 40,000 brackets": lambda: ["analyze", filtered("(" * 40_000 + "y" + ")" * 40_000)],
    "expression: nested arrays": lambda: ["analyze", filtered("array[" * 30 + "y" + "]" * 30)],
    "expression: nested types": lambda: ["analyze", filtered("date(" * 30 + "y y" + ")" * 30)],
    "expression: a pattern that repeats a billion times": lambda: [
        "analyze",
        filtered("regexp_matches(variant, '((a{1000}){1000}){1000}')"),
    ],
    "csv: a 2 GiB header in gzip": lambda: ["analyze", saved("t.csv.gz", bomb(b"", b"x", 2048))],
    "csv: a 2 GiB cell in gzip": lambda: ["analyze", saved("t.csv.gz", bomb(_ROWS * 50 + b"a,", b"1", 2048))],
    "csv: a quote that 2 GiB never close": lambda: [
        "analyze",
        saved("t.csv.gz", bomb(_ROWS * 50 + b'a,"', b"1\n", 2048)),
    ],
    "csv: a number of 15 million digits": lambda: [
        "analyze",
        saved("t.csv", _ROWS + b"a," + b"1" * 15 * MIB + b"x"),
        "--oec",
        "y",
        "--control",
        "a",
    ],
    "csv: 100,000 columns": lambda: ["analyze", saved("t.csv", _columns(100_000))],
    "csv: 100,000 variants": lambda: [
        "analyze",
        saved("t.csv", _ROWS + b"".join(b"v%d,1\n" % n for n in range(100_000))),
        "--control",
        "a",
    ],
    "json: a 2 GiB line in gzip": lambda: ["analyze", saved("t.jsonl.gz", bomb(b'{"y": 1}\n{"y": "', b"x", 2048))],
    "json: a 2 GiB array item in gzip": lambda: ["analyze", saved("t.json.gz", bomb(b'[{"y": "', b"x", 2048))],
    "json: a million levels": lambda: ["analyze", saved("t.jsonl", b'{"a":' * MIB + b"1" + b"}" * MIB)],
    "json: a million levels, far down": lambda: [
        "analyze",
        saved("t.jsonl", b'{"a":1}\n' * 999 + b'{"a":' * MIB + b"1" + b"}" * MIB),
    ],
    "json: 200,000 keys": lambda: ["analyze", saved("t.jsonl", b"".join(b'{"k%d":1}\n' % n for n in range(200_000)))],
    "workbook: 3 GiB unpacked": lambda: ["analyze", workbook(repeat(b" " * MIB, 3072))],
    "workbook: a stray cell in the far corner": lambda: [
        "analyze",
        workbook([b'<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>1</v></c></row>']),
    ],
    "history: a 2 GiB report in gzip": lambda: ["history", saved("t.json.gz", bomb(b'{"schema": 1', b" ", 2048))],
    "history: a million levels": lambda: ["history", saved("t.json", b'{"schema":' + b"[" * MIB)],
    "summary: 100 million cells": lambda: [
        "analyze",
        "--summary",
        saved(
            "s.csv",
            b"metric,variant,day,units,mean,variance\n"
            + b"".join(b"m%d,v%d,%d,9,1,1\n" % (n, n % 50, n + 1) for n in range(1500)),
        ),
    ],
    "simulate: a billion units": lambda: ["simulate", "out", "--units", str(10**9)],
    "aa: a billion runs": lambda: ["aa", spec(_counts(1), oec="m0"), "--runs", str(10**9)],
}


def refusal_of(name: str) -> Outcome:
    command = [*TWYMAN, *COMMANDS[name]()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=capped) as process:
        words = process.stderr.read().decode() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    is_refused = process.returncode == 2 and "Traceback" not in words and "memory" not in words.lower()
    return Outcome(name, is_refused, usage.ru_utime + usage.ru_stime, words or f"status {process.returncode}")


def _post(path: str, body: bytes, more: str = "") -> list[bytes]:
    return [f"POST {path} HTTP/1.1\r\nContent-Length: {len(body)}\r\n{more}".encode(), b"\r\n", body]


_GZIP = "Content-Encoding: gzip\r\n"
REQUESTS: dict[str, Callable[[], list[bytes]]] = {  # the key goes after the first piece
    "collector: 100 MiB": lambda: _post("/v1/events", b" " * 100 * MIB),
    "collector: 200 MiB in gzip": lambda: _post("/v1/events", gzip.compress(b" " * 200 * MIB), _GZIP),
    "collector: a million levels": lambda: _post("/v1/batch", b"[" * MIB),
    "collector: 300,000 events": lambda: _post("/v1/events", b'{"events":[' + b"{}," * 300_000 + b"{}]}"),
    "ofrep: 1 MiB": lambda: _post("/ofrep/v1/evaluate/flags", b" " * MIB),
    "rest: 200 MiB in gzip": lambda: _post("/v1/apply", gzip.compress(b" " * 200 * MIB), _GZIP),
    "rest: aliases of aliases": lambda: _post("/v1/apply", json.dumps({"text": _aliases().decode()}).encode()),
    "form: 100 MiB": lambda: _post("/app/sign-in", b"a" * 100 * MIB),
    "server: 2 GiB of headers": lambda: [
        b"GET /health HTTP/1.1\r\n",
        *repeat(b"A: " + b"a" * MIB + b"\r\n", 2048),
        b"\r\n",
    ],
}


def refusals_of_a_server(names: Iterable[str]) -> Iterator[Outcome]:
    keys = {
        scope: subprocess.check_output([*TWYMAN, "keys", "create", "--dir", "data", "--scope", scope]).strip()
        for scope in ("admin", "sdk")
    }
    log, command = Path("server.log"), [*TWYMAN, "serve", "--dir", "data", "--port", "0"]
    with log.open("wb") as errors, subprocess.Popen(command, stderr=errors, preexec_fn=capped) as server:
        try:
            while not (port := re.search(r"http://127.0.0.1:(\d+)", log.read_text())):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            for name in names:
                first, *rest = REQUESTS[name]()
                key = keys["admin" if name.startswith("rest") else "sdk"]
                start = time.perf_counter()
                reply = _reply(int(port[1]), [first, b"Host: localhost\r\nAuthorization: Bearer %b\r\n" % key, *rest])
                is_refused = reply.startswith("HTTP/1.1 4") and "Traceback" not in log.read_text()
                yield Outcome(name, is_refused, time.perf_counter() - start, reply)
        finally:
            server.terminate()


def _reply(port: int, pieces: Iterable[bytes]) -> str:
    with socket.create_connection(("127.0.0.1", port), CPU_SECONDS) as connection:
        with suppress(OSError):  # the server may answer, and hang up, before all is sent
            for piece in pieces:
                connection.sendall(piece)
        with suppress(OSError):
            return connection.recv(200).decode().partition("\r")[0]
    return "no answer"


def main() -> None:
    wanted = re.compile("|".join(sys.argv[1:]))
    requests = list(filter(wanted.search, REQUESTS))
    outcomes = []
    print(
        f"Each process may have {MEMORY // 2**30} GiB and {CPU_SECONDS} s of CPU. A command's time is its CPU time.\n"
    )
    with TemporaryDirectory() as scratch, chdir(scratch):
        commands = map(refusal_of, filter(wanted.search, COMMANDS))
        for each in chain(commands, refusals_of_a_server(requests) if requests else ()):
            outcomes.append(each)
            verdict = "refused" if each.is_refused else "FAILED "
            print(f"{verdict} {each.seconds:5.2f} s  {each.name}\n{'':17}{each.words.strip()[-130:]!r}", flush=True)
    if not outcomes or not all(each.is_refused for each in outcomes):
        sys.exit("Not every case was refused.")
    slowest = max(outcomes, key=lambda each: each.seconds)
    print(f"\nAll {len(outcomes)} were refused. The slowest took {slowest.seconds:.1f} s: {slowest.name}")


if __name__ == "__main__":
    main()
