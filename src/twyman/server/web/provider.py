"""The OpenID provider, through Authlib. Call these from a handler's thread."""

import logging
from collections.abc import Callable, Coroutine, Mapping
from functools import cache
from typing import Any

from anyio import from_thread

from twyman.service.oidc_settings import Oidc
from twyman.service.refusals import FailedError

_SECONDS = 10

logger = logging.getLogger(__name__)


def begin(oidc: Oidc, callback: str) -> dict[str, str]:
    """The `url` to send a browser to, and the `state`, `nonce` and `code_verifier` that it must come back with."""
    return _asking(oidc, lambda client: client.create_authorization_url(callback))


def claims(oidc: Oidc, callback: str, code: str, begun: Mapping[str, str]) -> dict[str, Any]:
    async def exchange(client: Any) -> Mapping[str, Any]:
        token = await client.fetch_access_token(callback, code=code, code_verifier=begun["code_verifier"])
        required = {
            "iss": {"essential": True, "value": oidc.issuer},
            "aud": {"essential": True, "value": oidc.client_id},
        }
        found = await client.parse_id_token(token, begun["nonce"], required)
        # Some providers, such as Okta, say only in userinfo whether an address is verified.
        if "email" in found and ("email_verified" in found or not oidc.require_verified):
            return dict(found)
        return dict(await client.userinfo(token={**token, "userinfo": found}))  # which must be of the same subject

    return _asking(oidc, exchange)


def _asking(oidc: Oidc, call: Callable[[Any], Coroutine[Any, Any, Mapping[str, Any]]]) -> dict[str, Any]:
    try:
        return dict(from_thread.run(call, _client(oidc)))
    except Exception as error:  # the network, the protocol and the token each fail in their own ways
        logger.warning("Signing in through %s failed: %r", oidc.issuer, error)
        raise FailedError(f"Signing in with {oidc.name} did not work. Try again. The server's log says why.") from None


@cache
def _client(oidc: Oidc) -> Any:
    from authlib.integrations.starlette_client import OAuth  # slow, and most servers never need it

    return OAuth().register(
        "provider",
        client_id=oidc.client_id,
        client_secret=oidc.client_secret.get_secret_value(),
        server_metadata_url=f"{oidc.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "timeout": _SECONDS},
    )
