"""Which attributes name a person. They stay off exposures, and their lists stay out of browsers."""

import re

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_SEPARATORS = re.compile(r"[^A-Za-z0-9]+")
_PERSONAL = re.compile(
    r"(^|_)(id|ids|uid|uuid|guid|userid|key|token|password|secret|email|mail|phone|ip|address|username|login)$"
    r"|^(user|account|customer|member|unit|org|tenant|name|(user|first|last|full|display)_?name|phone_number)$"
)
_ADDRESS = re.compile(r"[^@]@[^@]")


def is_personal(attribute: str) -> bool:
    """`user_id`, `accountId` and `email` are; `country`, `device` and `paid` are not."""
    return bool(_PERSONAL.search(_SEPARATORS.sub("_", _WORD_START.sub("_", attribute)).lower()))


def holds_address(text: str) -> bool:
    """`kim@example.org` does; the domain `@example.org` does not."""
    return "@" in text and bool(_ADDRESS.search(text))
