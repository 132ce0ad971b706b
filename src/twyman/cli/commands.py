"""Where each command is. Only the one that runs is imported and built."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

SETTINGS: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}

# A command is the function of its name in one of this package's modules. `--help` keeps this order.
_MODULES = {
    **{name: name for name in ("analyze", "plan", "srm", "aa", "history", "init", "demo", "simulate")},
    "schema": "init",
    **{name: name for name in ("config", "serve", "apply")},
    "templates": "launch",
    "salt": "salt",
    **dict.fromkeys(("gates", "approve", "start", "cancel", "restart"), "launch"),
    **dict.fromkeys(("share", "pause", "resume", "stop", "ship", "replicate", "flag"), "runs"),
    **dict.fromkeys(("refresh", "looks", "timeline", "note", "correct"), "records"),
    **{name: name for name in ("decide", "status", "report", "explain")},
    "audit": "status",
    **dict.fromkeys(("alerts", "health"), "health"),
    "list": "status",
    **dict.fromkeys(("erase", "backup", "restore", "move"), "serve"),
    **{name: name for name in ("design", "keys", "people")},
}
_FUNCTIONS = {"list": "list_all"}


class Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _OnDemand()  # type: ignore[assignment]


class _OnDemand(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return _built(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


@cache
def _built(name: str) -> Any:
    found = getattr(import_module(f"twyman.cli.{_MODULES[name]}"), _FUNCTIONS.get(name, name))
    holder = typer.Typer(**SETTINGS)
    if isinstance(found, typer.Typer):
        holder.add_typer(found, name=name)
    else:
        holder.command(name)(found)
    return typer.main.get_group(holder).commands[name]
