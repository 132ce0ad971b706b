"""The URL of the PostgreSQL that `--database` names."""

from contextlib import suppress

from sqlalchemy import URL, exc, make_url

from twyman.errors import InputError

_SECRET_WORDS = ("password", "secret", "scram")  # in the names of libpq's options


def parsed(address: str) -> URL:
    """With our defaults for the options that it does not give."""
    with suppress(exc.ArgumentError, ValueError):
        url = make_url(address)
        # A stray @ leaves part of the password in what errors repeat.
        if url.get_backend_name() in ("postgresql", "postgres") and "@" not in f"{url.host}{url.database}":
            # After a failover the address may lead to a standby, which would refuse each write.
            query = {"target_session_attrs": "read-write", **url.query, "client_encoding": "utf8"}
            return url.set(drivername="postgresql+psycopg", query=query)
    raise InputError(
        "--database takes postgresql://USER:PASSWORD@HOST/NAME, with any @ in the password written as %40. "
        "Leave it out to use SQLite."
    )


def name_of(url: URL) -> str:
    """For people, with the password hidden."""
    return str(url.set(drivername="postgresql", query={}))


def without_secrets(url: URL) -> str:
    """It still connects where libpq has the password by itself, or needs none."""
    query = {name: value for name, value in url.query.items() if not any(word in name for word in _SECRET_WORDS)}
    return URL.create("postgresql", url.username, None, url.host, url.port, url.database, query).render_as_string()
