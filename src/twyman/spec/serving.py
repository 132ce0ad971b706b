"""The keys that say how units are assigned."""

from twyman.spec.values import Model


class Serving(Model):
    """Of one experiment."""


class Delivery(Model):
    """Of a whole spec."""
