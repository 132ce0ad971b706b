"""Passwords, hashed with argon2. A hash takes a tenth of a second, so none of this may run on the event loop."""

import secrets
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from twyman.service.mistakes import FieldError
from twyman.service.refusals import BusyError

SHORTEST, LONGEST = 12, 1000
_FEWEST_DIFFERENT = 5
_WAIT_SECONDS = 3

_hasher = PasswordHasher()
_turns = threading.Semaphore(2)  # each takes 64 MiB


def hashed(password: str, email: str) -> str:
    """Of a new password, which must be good enough."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise FieldError({"password": f"Use {SHORTEST} to {LONGEST:,} characters. A few unrelated words work well."})
    if len(set(password)) < _FEWEST_DIFFERENT or password.lower() == email:
        raise FieldError({"password": "This is too easy to guess. A few unrelated words work well."})
    with _turn():
        return _hasher.hash(_normal(password))


def matches(stored: str | None, password: str) -> bool:
    """Takes as long without a stored password, so that the time does not tell who has an account."""
    with _turn():
        try:
            return _hasher.verify(stored or _decoy(), _normal(password))
        except VerifyMismatchError:
            return False


def _normal(password: str) -> str:
    """Keyboards compose an accented letter in different ways."""
    return unicodedata.normalize("NFKC", password)


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_hex())


@contextmanager
def _turn() -> Iterator[None]:
    if not _turns.acquire(timeout=_WAIT_SECONDS):
        raise BusyError("Many people are signing in just now. Try again in a moment.")
    try:
        yield
    finally:
        _turns.release()
