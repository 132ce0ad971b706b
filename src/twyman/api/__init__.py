"""The Python interface. The command is a thin layer over it."""

from twyman.api.analysis import analyze
from twyman.api.many import Reports, analyze_all
from twyman.api.past import History, history
from twyman.api.planning import Plan, plan
from twyman.api.report import Report
from twyman.api.resplit import AAReport, aa

__all__ = ["AAReport", "History", "Plan", "Report", "Reports", "aa", "analyze", "analyze_all", "history", "plan"]
