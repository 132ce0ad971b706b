"""Assigns units to Twyman's experiments and flags, and records what they do. It needs only the standard library."""

from twyman_sdk.assignment import Assignment
from twyman_sdk.client import Client, Status
from twyman_sdk.sticky import CacheStore, SessionStore, StickyStore

__all__ = ["Assignment", "CacheStore", "Client", "SessionStore", "Status", "StickyStore"]
