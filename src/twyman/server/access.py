"""Who is calling."""

from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.requests import Request

from twyman.service.live import Live
from twyman.store.keys import Key, Scope

_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def require(live: Live, request: Request, scopes: Collection[Scope]) -> Key:
    headers = request.headers
    scheme, _, text = headers.get("authorization", "").partition(" ")
    text = text.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    if not text:
        raise HTTPException(401, "A key is needed. Send it as `Authorization: Bearer KEY`.", _CHALLENGE)
    if (key := live.key(text)) is None:
        raise HTTPException(
            401, "The key is not known, or was revoked. Make one with `twyman keys create`.", _CHALLENGE
        )
    if key.scope not in scopes:
        raise HTTPException(403, f"This needs a key of the scope {' or '.join(scopes)}, and this one's is {key.scope}.")
    return key
