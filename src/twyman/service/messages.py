"""One alert as one message through Apprise. Users' text stays text, and no URL reaches a log or an error."""

import logging
import re
from urllib.parse import quote

from twyman.errors import InputError
from twyman.store.alerts import Queued

_VERBATIM = re.compile(r"(mailto|json|form|xml)s?://", re.IGNORECASE)  # these read no markup
_URGENCY = {"abort": "failure", "block": "failure", "failure": "failure", "hold": "warning", "loss": "warning"}
_GAP = "\N{ZERO WIDTH SPACE}"
_LOOK_ALIKES = str.maketrans(
    {"`": "'", "*": "\N{ASTERISK OPERATOR}", "~": "\N{TILDE OPERATOR}", "|": "\N{DIVIDES}", "\\": "\N{SET MINUS}"}
)
# Within a mention, a link or an entity; and before a heading, a quotation or a command.
_ACTIVE = re.compile(r"(?<=[@\]&#])(?=\S)|(?<=:)(?=//)|(?<=www)(?=\.)|^(?= *[#>/])", re.MULTILINE | re.IGNORECASE)


class UndeliveredError(Exception):
    """Another attempt may work."""


def inert(text: str) -> str:
    """Chat services disagree about escapes, so what any of them would act on is made into something that none does."""
    text = re.sub(r"<(?! )", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", text.translate(_LOOK_ALIKES))
    text = re.sub(r"(?<![^\W_])_|_(?![^\W_])", "\N{FULLWIDTH LOW LINE}", text)
    return _ACTIVE.sub(_GAP, text)


def link(public_url: str | None, path: str) -> str:
    return (public_url or "") + quote(path, safe="/%?=&#")


def transmit(url: str, alert: Queued, public_url: str | None, recipient: str | None = None) -> None:
    """`recipient` takes the place of a mail URL's own. Raises `InputError` if no attempt can work."""
    import apprise

    for name in ("apprise", "urllib3"):  # they quote URLs, which hold tokens
        logging.getLogger(name).setLevel(logging.CRITICAL)
    settings = apprise.plugins.url_to_dict(url)  # type: ignore[no-untyped-call]
    if settings and recipient:
        settings |= {"targets": [recipient], "cc": [], "bcc": []}
    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Twyman", app_desc="Twyman", async_mode=False))
    if not (settings and sender.add(settings)):
        raise InputError("Apprise cannot use this URL. Correct it in operator.yaml, and restart the server.")
    title, body = f"[{alert.environment}] {alert.title}", alert.body
    if not _VERBATIM.match(url):
        title, body = inert(title), inert(body)
    outcome = sender.notify(
        title=title.replace("=?", f"={_GAP}?"),  # which would start an encoded word in a mail's subject
        body=f"{body}\n\n{link(public_url, alert.path)}",
        notify_type=apprise.NotifyType(_URGENCY.get(alert.kind, "info")),
        body_format=apprise.NotifyFormat.TEXT,
    )
    if not outcome:
        raise UndeliveredError("The destination could not be reached, or refused the message.")
