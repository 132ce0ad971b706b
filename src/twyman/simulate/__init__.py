"""Exposure and event logs of an imaginary shop, where the truth is known."""

from twyman.simulate.faults import FAULTS, Fault
from twyman.simulate.files import write
from twyman.simulate.logs import Logs, generate
from twyman.simulate.scenario import Scenario

__all__ = ["FAULTS", "Fault", "Logs", "Scenario", "generate", "write"]
