"""The kinds of `InputError` that a caller may want to tell apart."""

from twyman.errors import InputError


class NotFoundError(InputError):
    pass


class ConflictError(InputError):
    """The request is sound, but does not fit the present state."""


class BusyError(InputError):
    """The same request may work shortly."""


class FailedError(InputError):
    """The server could not do what was rightly asked."""


def require_fresh(subject: str, changed: int, seen: int | None) -> None:
    """`seen` is the revision that the caller's decision rests on, if it gave one."""
    if seen is not None and changed > seen:
        raise ConflictError(
            f"{subject} changed at revision {changed}, after the revision {seen} that you saw. Look again, then repeat."
        )
