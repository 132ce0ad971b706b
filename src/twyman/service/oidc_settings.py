"""The operator's settings for signing in through OpenID Connect."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from twyman.spec.values import Model, Names


def _issuer(address: str) -> str:
    parts = urlsplit(address)
    is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError(f"'{address}' is not an https address. Write it like https://accounts.google.com")
    return address


class Oidc(Model):
    issuer: Annotated[str, AfterValidator(_issuer)] = Field(
        description="The provider's address, as its tokens name it."
    )
    client_id: str = Field(description="What the provider calls this server.")
    client_secret: SecretStr = Field(description="The secret that the provider gave it.")
    name: str = Field("single sign-on", description="What the button calls the provider.")
    domains: Names = Field((), description="Anyone with an address here may join. Without it, only those invited.")
    default_role: Literal["viewer", "experimenter"] = Field("viewer", description="Of those who join by their domain.")
    require_verified: bool = Field(True, description="With false, a token need not say that its address is verified.")
