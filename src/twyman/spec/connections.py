"""Databases that logs are streamed from and results are written to, and the secrets that open them."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self
from urllib.parse import unquote

from pydantic import BeforeValidator, Field, model_validator

from twyman.errors import InputError
from twyman.spec.values import Model, Name

VARIABLE = re.compile(r"\$\{(\w+)\}")

_SCHEME = re.compile(r"([a-z][a-z0-9]*):(?=//)|(sqlite):")
_PASSWORD = re.compile(r"^(?:[\w+:]+://)?[^:/]*:(?!//)(.+)@", re.DOTALL)  # to the last @, as it may hold one
_SETTING = re.compile(r"(?<![\w.-])([\w.-]+)\s*=\s*'?((?<=')[^']*|[^&;\s]+)")
_PARAMETER = re.compile(r"[?&]([\w.-]+)=(.*?)(?=&[\w.-]+=|\Z)", re.DOTALL)  # with any space or & that was not encoded
_SECRET_KEY = re.compile("pass|pwd|secret|token|key|sig|credential|auth", re.IGNORECASE)


class Connection(Model):
    """`${NAME}` stays as it is written until the connection is opened, so that a spec never holds a secret."""

    driver: Name | None = Field(default=None, description="The ADBC driver. Without it, the scheme of `url`.")
    url: Name | None = Field(default=None, repr=False, description="Where the database is. `${NAME}` is a variable.")
    options: dict[Name, Name] = Field(default={}, repr=False, description="The driver's own options.")

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, given: Any) -> Any:
        """Refuses here what the usual messages would quote."""
        if isinstance(given, str):
            return {"url": given}
        if isinstance(given, Mapping):
            options = given.get("options") or {}
            if not isinstance(options, Mapping):
                raise ValueError("`options` takes names with values. Write `name: value` on indented lines")
            if any(value is None and key not in cls.model_fields for key, value in [*given.items(), *options.items()]):
                raise ValueError("a key has no value. Between { and }, put quotes around a URL or a password")
        return given

    @model_validator(mode="after")
    def _is_enough(self) -> Self:
        if not (self.driver or self.url):
            raise ValueError("give a `url`, a `driver`, or both")
        return self

    def resolved(self) -> "Address":
        url = _expanded(self.url) if self.url else None
        scheme = _SCHEME.match(url or "")
        if not (driver := self.driver or (scheme and (scheme[1] or scheme[2]))):
            raise InputError("The URL names no driver. Start it like postgresql:// or sqlite:, or give a `driver`.")
        options = {key: _expanded(value) for key, value in self.options.items()}
        return Address({"postgres": "postgresql"}.get(driver, driver), url, options)


@dataclass(frozen=True, repr=False)
class Address:
    """A connection with its variables filled in."""

    driver: str
    url: str | None
    options: Mapping[str, str]

    def censored(self, message: str) -> str:
        """Only whole words are hidden, or the gaps that a short password leaves would spell it out."""
        texts = [self.url or "", *self.options.values()]
        named = [pair for text in texts for form in (_SETTING, _PARAMETER) for pair in form.findall(text)]
        named += self.options.items()
        secrets = [value for key, value in named if _SECRET_KEY.search(key)]
        secrets += [password for text in texts for password in _PASSWORD.findall(text)]
        # A driver that misreads a password's `@` or `/` quotes its pieces as a host or a port.
        pieces = [piece for secret in secrets for piece in (secret, *re.split(r"[@/:?#&=,\[\]\s]", secret)) if piece]
        for word in sorted({*pieces, *map(unquote, pieces)}, key=len, reverse=True):
            message = re.sub(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", "***", message)
        return message


def _expanded(text: str) -> str:
    for name in VARIABLE.findall(text):
        if not os.environ.get(name):
            raise InputError(f"The environment variable {name} is empty or not set. Set it where Twyman starts.")
    return VARIABLE.sub(lambda found: os.environ[found[1]].strip(), text)


def _by_name(given: object) -> object:
    if isinstance(given, str):
        raise ValueError("each connection needs a name. Write `warehouse: URL` on an indented line")
    return given


def _not_a_url(given: object) -> object:
    if isinstance(given, str) and re.search(r"[:@=]", given):
        raise ValueError("this takes the name of a connection. Put the URL under `connections`, and its name here")
    return given


BY_NAME, NOT_A_URL = BeforeValidator(_by_name), BeforeValidator(_not_a_url)
ConnectionName = Annotated[Name, NOT_A_URL]
