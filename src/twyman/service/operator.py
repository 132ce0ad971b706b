"""The operator's settings. They come from one file in the data folder, and never from a spec or a request."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from twyman.engines import SPARK_URLS
from twyman.engines.limits import parse_size
from twyman.errors import InputError
from twyman.service.oidc_settings import Oidc
from twyman.spec.connections import BY_NAME, VARIABLE, Connection, ConnectionName
from twyman.spec.document import parse
from twyman.spec.explain import explain
from twyman.spec.load import located, read_bytes
from twyman.spec.problem import KeyPath, Problem
from twyman.spec.values import Duration, Model, Name, Names, Timezone
from twyman.store.alerts import Kind
from twyman.store.folder import DataFolder

_WORD = re.compile(r"[\w.-]{1,64}")
_QUOTED = re.compile(r"(Did you mean '.*|Choose from '.*)|(?<!\w)'(?!: ')[^\n]{2,}?'(?=[ .,)]|$)", re.MULTILINE)


def _like(pattern: str, cure: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(cure)
        return text

    return AfterValidator(check)


def _several(value: object) -> object:
    return [each.strip() for each in value.split(",")] if isinstance(value, str) else value


_Label = Annotated[Name, _like(_WORD.pattern, "a name here has up to 64 letters, digits, dots and dashes. Rename it")]
_Domain = Annotated[
    str, _like(r"[\w-]+(\.[\w-]+)*", "this is not a domain. Write it like example.org"), AfterValidator(str.lower)
]
_PublicUrl = Annotated[
    str,
    _like(r"https?://[^\s/@?#]+(/[^\s?#]*)?", "this is not the server's address. Write it like https://ab.example.org"),
    AfterValidator(lambda url: url.rstrip("/")),
]
_WebhookUrl = Annotated[str, _like(r"https?://[^\s/]\S*", "this is not a webhook. Write it like https://HOST/PATH")]
_AppriseUrl = Annotated[str, _like(r"\w+://\S.*", "this is not an Apprise URL. Write it like jsons://HOST/PATH")]
_MailUrl = Annotated[
    str, _like(r"mailtos?://\S.*", "this is not a mail server. Write it like mailtos://USER:PASSWORD@HOST?from=ADDRESS")
]
_Hour = Annotated[int, Field(ge=0, le=23)]


class Route(Model):
    url: _AppriseUrl = Field(repr=False, description="Where the alerts go, as an Apprise URL.")
    kinds: Annotated[tuple[Kind, ...] | None, BeforeValidator(_several)] = Field(None, min_length=1)
    environments: Names = ()

    def takes(self, environment: str, kind: Kind) -> bool:
        is_wanted = self.kinds is None or kind in (*self.kinds, "test")
        return is_wanted and environment in (self.environments or [environment])


class OwnerMail(Route):
    url: _MailUrl = Field(repr=False, description="Your mail server, as an Apprise URL.")
    domains: Annotated[tuple[_Domain, ...], BeforeValidator(_several)] = Field(
        min_length=1, description="Only owners in these domains get mail."
    )


class Gate(Model):
    url: _WebhookUrl = Field(repr=False, description="What the gate calls.")
    timeout: Duration = Field(timedelta(seconds=30), gt=timedelta(0))
    secret: Name | None = Field(None, repr=False)


class Digest(Model):
    enabled: bool = True
    hour: _Hour = 8


class AaTests(Model):
    enabled: bool = True
    hour: _Hour = 3
    window: Duration = Field(default=timedelta(days=7), gt=timedelta(0))
    splits: int = Field(default=1000, ge=100, le=10_000)


_EngineUrl = Annotated[
    str,
    _like(r"duckdb|(spark:|sc://|postgres(ql)?://).*", "this is not an engine. Write duckdb, or a URL as for --engine"),
]
_Folder = Annotated[str, _like(r"/.*", "this is not a whole path. Start it with /")]


class Analysis(Model):
    engine: _EngineUrl = Field(default="duckdb", repr=False)
    memory_limit: Annotated[int | None, BeforeValidator(parse_size)] = None  # of each worker
    spill_folder: _Folder | None = None
    spark_queries: bool = False  # Spark SQL can read any file and call any Java method

    @property
    def bars_queries(self) -> bool:
        return self.engine.startswith(SPARK_URLS) and not self.spark_queries


class Results(Model):
    table: Name = Field(description="The table that scorecards are written to.")
    connection: ConnectionName | None = None
    environments: Names = ()


_RouteOrUrl = Annotated[Route, BeforeValidator(lambda value: {"url": value} if isinstance(value, str) else value)]


class Operator(Model):
    url: _PublicUrl | None = None
    timezone: Timezone = "UTC"
    alerts: dict[_Label, _RouteOrUrl] = Field(default={})
    owners: OwnerMail | None = None
    gates: dict[_Label, Gate] = Field(default={})
    digest: Digest = Field(default_factory=Digest)
    aa: AaTests = Field(default_factory=AaTests)
    oidc: Oidc | None = None
    connections: Annotated[dict[_Label, Connection], BY_NAME] = Field(default={})
    analysis: Analysis = Field(default_factory=Analysis)
    results: Results | None = None

    @model_validator(mode="after")
    def _results_have_a_database(self) -> Self:
        name = self.results.connection if self.results else None
        if self.results and not (name in self.connections if name else self.analysis.engine != "duckdb"):
            raise ValueError("`results` needs a `connection` that is under `connections`, or an engine with tables")
        return self

    def last_due(self, hour: int, now: datetime) -> datetime:
        """When a daily chore at this hour of the operator's day last fell due."""
        local = now.astimezone(ZoneInfo(self.timezone))
        today = local.replace(hour=hour, minute=0, second=0, microsecond=0, fold=0)
        return (today - timedelta(days=local.hour < hour)).astimezone(UTC)


def load(folder: Path) -> Operator:
    """The defaults if the data folder has no such file. No error repeats a value, which may be a secret."""
    path = DataFolder(folder).settings
    try:
        return _validated(parse(read_bytes(path), str(path)), str(path)) if os.path.lexists(path) else Operator()
    except InputError as error:
        message = _QUOTED.sub(lambda found: found[1] or "the value", str(error))
    raise InputError(message)


def _validated(document: object, label: str) -> Operator:
    if not isinstance(document, Mapping | None):
        raise InputError(f"{label}: these are not settings. Write `key: value` lines, such as `url:` and `alerts:`.")
    problems: list[Problem] = []
    settings = _expanded({key: value for key, value in (document or {}).items() if value is not None}, (), problems)
    if not problems:
        try:
            return Operator.model_validate(settings)
        except ValidationError as error:
            problems = explain(error, Operator)
    raise located(label, document, [replace(each, key_path=_up_to_text(each.key_path)) for each in problems])


def _expanded(value: Any, at: KeyPath, problems: list[Problem]) -> Any:
    if isinstance(value, Mapping):
        return {key: _expanded(each, (*at, key), problems) for key, each in value.items()}
    if isinstance(value, list):
        return [_expanded(each, (*at, place), problems) for place, each in enumerate(value)]
    if not isinstance(value, str):
        return value
    problems += [
        Problem(at, f"the environment variable {name} is empty or not set. Set it where the server starts.")
        for name in VARIABLE.findall(value)
        if not os.environ.get(name)
    ]
    return VARIABLE.sub(lambda found: os.environ.get(found[1], "").strip(), value)


def _up_to_text(path: KeyPath) -> KeyPath:
    """A misplaced colon or comma turns part of a URL into a key."""
    return path[: next((place for place, key in enumerate(path) if not _WORD.fullmatch(str(key))), len(path))]
