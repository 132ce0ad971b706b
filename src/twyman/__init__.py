"""Trustworthy online controlled experiments."""

from importlib import import_module
from typing import TYPE_CHECKING

from twyman.errors import InputError

if TYPE_CHECKING:
    from twyman.api import AAReport, History, Plan, Report, Reports, aa, analyze, analyze_all, history, plan

__all__ = [
    "AAReport",
    "History",
    "InputError",
    "Plan",
    "Report",
    "Reports",
    "aa",
    "analyze",
    "analyze_all",
    "history",
    "plan",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command starts without the numeric libraries.
    if name in __all__:
        return getattr(import_module("twyman.api"), name)
    raise AttributeError(f"module 'twyman' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
