"""The table in docs/limits.md gives the figures that the code has."""

import re
from datetime import timedelta
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TABLE = dict(
    re.findall(r"^\| (?!What)([^|*]+) \| (.+) \|$", (ROOT / "docs/limits.md").read_text().split("##")[0], re.M)
)
UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "minutes": 60, "hour": 3600}
CONSTANTS = {  # in the order of a row's figures
    "A spec or `operator.yaml`": "spec.document: MAX_BYTES MAX_DEPTH MAX_VALUES",
    "An experiment": "spec.experiment: MAX_VARIANTS MAX_METRICS MAX_SEGMENTS MAX_PHASES",
    "Exclusions": "spec.population: MAX_EXCLUSIONS",
    "A funnel": "spec.metrics: MAX_STEPS",
    "Metrics made of metrics": "spec.validate: MAX_NESTING",
    "Templates that extend templates": "spec.filling: MAX_EXTENSIONS",
    "A duration": "spec.values: _LONGEST",
    "A `where` or a `value`": "query.expression: MAX_LENGTH MAX_DEPTH",
    "An expression, as written for Spark or PostgreSQL": "engines.remote.dialect: _LONGEST_FORM",
    "Rows and files": "",
    "Columns of a delimited or JSON file": "engines.inputs.parts: MOST_COLUMNS",
    "A line, and so a cell": "engines.inputs.files: LONGEST_LINE",
    "A JSON file whose rows are inside one object": "engines.inputs.envelopes: MOST_CHARACTERS",
    "A workbook, unpacked": "engines.inputs.workbook: MOST_UNPACKED_BYTES",
    "An xlsx sheet, from its first cell to its farthest value": "engines.inputs.sheet_size: MOST_CELLS",
    "A summary": "analysis.summary_file: MOST_CELLS LAST_DAY",
    "A report in a history": "analysis.history.reading: MOST_REPORT_BYTES",
    "A file beside PostgreSQL tables, where temporary tables are barred": "engines.postgres.engine: MOST_CARRIED_ROWS",
    "A bandit": "spec.designs.bandit: MOST_ARMS MOST_BATCHES MOST_CELLS",
    "Factors": "stats.factors.layout: MOST_FACTORS; analysis.designs.factor_table: MOST_CELLS; "
    "api.designs.factors: _MOST_SURFACE_FACTORS",
    "Clusters that are drawn from a table": "analysis.cluster_table: MOST_CLUSTERS",
    "Regions to pair": "analysis.regions: MOST_REGIONS MOST_DATES",
    "A switchback's schedule": "api.designs.switchback: MOST_ROWS",
    "`twyman aa`": "api.resplit: MOST_RUNS",
    "A search for a salt": "api.salt: MOST_SALTS",
    "`twyman plan`": "analysis.planning.options: MOST_WEEKS",
    "`twyman simulate`": "simulate.scenario: MAX_UNITS MAX_DAYS",
    "The address and the headers": "server.protocol: MOST_HEAD_BYTES MOST_SECONDS",
    "A body of JSON": "server.limits: MOST_DEPTH MOST_SECONDS",
    "A REST body": "server.rest: MOST_BODY_BYTES",
    "An OFREP body": "server.ofrep: MOST_BODY_BYTES",
    "A reason, a note, or a unit in a REST body": "server.bodies: MOST_REASON",
    "Reports on demand": "service.reports: MOST_WAITING; service.workers: MOST_SECONDS",
    "A gate's reply": "service.webhooks: MOST_REPLY_BYTES",
    "Owners who get an experiment's alerts": "service.delivery: MOST_OWNERS",
    "A body of events or of Segment's messages": "server.collect_body: MOST_BODY_BYTES MOST_EVENTS",
    "An event": "store.events.wire: MOST_EVENT_BYTES _LONGEST_ID _LONGEST_NAME",
    "Properties that become columns": "store.events.columns: MOST_COLUMNS; store.events.properties: LONGEST_NAME",
    "The rate of events": "store.events.writer: MOST_WAITING_BYTES; store.events.log: MOST_QUEUED_BYTES",
    "Rejected events that are kept": "store.events.inbox: KEPT_REJECTS _KEPT_OF_A_REQUEST",
    "A form": "server.web.forms: MOST_FORM_BYTES _MOST_FIELDS",
    "A spec to import": "server.web.pages.editor_files: _MOST_BYTES",
    "An upload": "service.uploads: MOST_BYTES; server.web.forms: MOST_UPLOAD_SECONDS; "
    "service.upload_reading: MOST_UNPACKED_BYTES; service.uploads: MOST_KEPT_EACH",
    "An upload's analysis": "server.web.pages.upload: _MOST_SECONDS _MOST_COLUMNS",
    "Work in the background": "service.jobs: AT_ONCE MOST_UNFINISHED MOST_UNFINISHED_EACH",
    "A password": "service.passwords: SHORTEST LONGEST",
    "Wrong passwords": "service.attempts: WINDOW MOST_FROM_ONE_PLACE MOST_FOR_AN_ACCOUNT MOST_FROM_AN_ADDRESS",
    "The name of a person; of a metric": "service.people: LONGEST_NAME; server.web.pages.metrics: _LONGEST_NAME",
    "A unit's id": "sdk.hashing: LONGEST_UNIT",
    "An event that is tracked": "sdk.events: MOST_EVENT_BYTES MOST_DEPTH",
    "Attributes on an exposure": "sdk.events: MOST_ATTRIBUTES LONGEST_NAME LONGEST_ATTRIBUTE",
    "Events that wait to be sent": "sdk.outbox: MOST_QUEUED_BYTES",
    "A configuration, in Python": "sdk.connection: _MOST_REPLY_BYTES",
    "A rule's list that browsers are sent": "sdk.public: _LONGEST_PUBLIC_LIST",
    "Events of a page that is left": "js.page: MOST_LEAVING_BYTES MOST_SAVED_BYTES",
    "The cookie of stored variants": "js.sticky: LONGEST_COOKIE",
}


def in_javascript(name, files="*"):
    text = "".join(path.read_text() for path in ROOT.glob(f"sdk/js/src/{files}.js"))
    return {eval(value) for value in re.findall(rf"const {name} = ([\d_* ]+);", text)}


def figures_of(module, name):
    if module.startswith("js."):
        return list(in_javascript(name, module.removeprefix("js.")))
    value = getattr(import_module(f"twyman_{module}" if module.startswith("sdk.") else f"twyman.{module}"), name)
    if module.startswith("sdk.") and not name.startswith("_"):
        assert in_javascript(name) == {value}
    if isinstance(value, timedelta):
        return [value.days or value.seconds]
    return list(value.values()) if isinstance(value, dict) else [value]


def test_every_row_is_held():
    assert list(TABLE) == list(CONSTANTS)


@pytest.mark.parametrize("row", CONSTANTS)
def test_a_row_has_the_codes_figures(row):
    written = re.findall(r"(\d+(?:,\d{3})*) ?(\w*)", TABLE[row])
    places = re.findall(r"([\w.]+): ([\w ]+)", CONSTANTS[row])
    expected = [each for module, names in places for name in names.split() for each in figures_of(module, name)]
    assert [int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in written] == expected
