"""`twyman design` for clusters."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
