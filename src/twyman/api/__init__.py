"""The Python interface. The command is a thin layer over it."""

from twyman.api.analysis import analyze
from twyman.api.past import History, history
from twyman.api.report import Report

__all__ = ["History", "Report", "analyze", "history"]
