"""The Python interface. The command is a thin layer over it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twyman.api.analysis import analyze
    from twyman.api.many import Reports, analyze_all
    from twyman.api.past import History, history
    from twyman.api.planning import Plan, plan
    from twyman.api.report import Report
    from twyman.api.resplit import AAReport, aa

__all__ = ["AAReport", "History", "Plan", "Report", "Reports", "aa", "analyze", "analyze_all", "history", "plan"]

_MODULES = {
    "analysis": ("analyze",),
    "many": ("Reports", "analyze_all"),
    "past": ("History", "history"),
    "planning": ("Plan", "plan"),
    "report": ("Report",),
    "resplit": ("AAReport", "aa"),
}


def __getattr__(name: str) -> object:
    # Each is loaded on first use, so that one job does not import the others' code.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
