"""The limit on guessing a password."""

from datetime import timedelta

from twyman.service import passwords
from twyman.service.keys import digest
from twyman.service.people import record
from twyman.service.platform import Platform
from twyman.service.refusals import BusyError
from twyman.service.sessions import Browser
from twyman.store import people, sessions

WINDOW = timedelta(minutes=15)
MOST_FROM_ONE_PLACE = 5  # for one account
MOST_FOR_AN_ACCOUNT = 20
MOST_FROM_AN_ADDRESS = 50


def proven(platform: Platform, email: str, password: str, browser: Browser) -> str | None:
    """The stored hash, if the password is right. An attempt is counted first, so many at once gain nothing."""
    counted = _count(platform, email, browser)
    with platform.database.reading() as connection:
        known = people.credentials(connection, email)
    stored = known.password if known else None
    is_right = passwords.matches(stored, password)
    with platform.database.writing() as connection:
        if is_right:
            sessions.drop_attempts(connection, counted)
        elif known:  # what strangers type is not kept: it may be a password in the wrong field
            record(connection, platform.clock(), "someone", "wrong password", email, address=browser.address)
    return stored if is_right else None


def _count(platform: Platform, email: str, browser: Browser) -> list[int]:
    """A browser where the person has signed in before has a count to itself, so strangers cannot lock them out."""
    now = platform.clock()
    with platform.database.writing() as connection:
        if sessions.is_known(connection, email, digest(browser.token)):
            limits = {f"browser {email} {browser.token}": MOST_FROM_ONE_PLACE}
        else:
            limits = {
                f"place {email} {browser.address}": MOST_FROM_ONE_PLACE,
                f"account {email}": MOST_FOR_AN_ACCOUNT,
                f"address {browser.address}": MOST_FROM_AN_ADDRESS,
            }
        if any(sessions.count_attempts(connection, digest(each), now - WINDOW) >= limits[each] for each in limits):
            raise BusyError(
                f"There have been too many wrong passwords. Wait {WINDOW.seconds // 60} minutes, use a browser where "
                "you have signed in before, or ask an admin for a new link."
            )
        return sessions.add_attempt(connection, map(digest, limits), now, now - WINDOW)
