"""Who is calling, and what they sent."""

from collections.abc import Collection, Mapping

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from twyman.service.live import Live
from twyman.store.keys import Key, Scope

Headers = Mapping[bytes, bytes]  # as ASGI gives them, with names in lower case

_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def require(live: Live, headers: Headers, scopes: Collection[Scope]) -> Key:
    scheme, _, text = headers.get(b"authorization", b"").partition(b" ")
    text = text.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")
    if not text:
        raise HTTPException(401, "A key is needed. Send it as `Authorization: Bearer KEY`.", _CHALLENGE)
    if (key := live.key(text.decode("latin-1"))) is None:
        raise HTTPException(
            401, "The key is not known, or was revoked. Make one with `twyman keys create`.", _CHALLENGE
        )
    if key.scope not in scopes:
        raise HTTPException(403, f"This needs a key of the scope {' or '.join(scopes)}, and this one's is {key.scope}.")
    return key


def replaying(message: Message, receive: Receive) -> Receive:
    """For the next reader of a request, some of which has been read already."""
    waiting = [message]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
