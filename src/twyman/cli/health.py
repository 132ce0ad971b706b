"""The commands for alerts and for the platform's own health."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
