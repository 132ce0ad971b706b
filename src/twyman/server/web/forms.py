"""A form's values and mistakes, and reading one within limits."""

import asyncio
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from twyman.errors import InputError
from twyman.server.bodies import MOST_REASON
from twyman.server.limits import MOST_SECONDS
from twyman.server.web.routing import MOST_FORM_BYTES
from twyman.service.mistakes import WHOLE, FieldError
from twyman.service.permissions import ForbiddenError
from twyman.service.refusals import NotFoundError
from twyman.spec.literals import typed

MOST_UPLOAD_SECONDS = 3600

_MOST_FIELDS = 5000


class Form:
    def __init__(self, data: FormData | None = None) -> None:
        self.data = data or FormData()
        self.errors: dict[str, str] = {}
        self.refusal: InputError | None = None
        self._marked: set[str] = set()

    @classmethod
    def of(cls, values: Mapping[str, object]) -> "Form":
        """To show first. A list is a repeated field, and None and False are left out."""
        lists = {name: value if isinstance(value, list | tuple) else [value] for name, value in values.items()}
        pairs = [(name, each) for name in lists for each in lists[name] if each is not None and each is not False]
        return cls(FormData([(name, str(each)) for name, each in pairs]))

    def __getitem__(self, name: str) -> str:
        """Trimmed, and empty if it is absent."""
        return self.exact(name).strip()

    def exact(self, name: str) -> str:
        value = self.data.get(name)
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def all(self, name: str) -> list[str]:
        return [each.strip() for each in self.data.getlist(name) if isinstance(each, str)]

    def rows(self, name: str, *parts: str) -> list[tuple[str, ...]]:
        """The repeated fields `name.part` side by side, without the rows that are empty."""
        return [row for row in zip(*(self.all(f"{name}.{part}") for part in parts), strict=False) if any(row)]

    def files(self, name: str) -> list[UploadFile]:
        return [each for each in self.data.getlist(name) if isinstance(each, UploadFile) and each.filename]

    def short(self, name: str) -> str:
        if len(self[name]) > MOST_REASON:
            raise FieldError({name: f"Use at most {MOST_REASON:,} characters."})
        return self[name]

    @property
    def reason(self) -> str:
        return self.short("reason")

    @property
    def revision(self) -> int | None:
        """The one that the page showed. A form for something new has none."""
        return whole_number(self["revision"])

    @contextmanager
    def checking(self) -> Iterator[None]:
        """A refusal inside marks the form, and the handler goes on below the block to show it again."""
        try:
            yield
        except (ForbiddenError, NotFoundError):
            raise
        except InputError as error:
            self.refusal = error
            self.errors |= error.fields if isinstance(error, FieldError) else {WHOLE: str(error)}

    def mark(self, name: str) -> str:
        """For a field as it is drawn: its mistakes, and those of its parts, such as `rules[0].value` for `rules`."""
        own = [key for key in self.errors if key == name or key.startswith((f"{name}.", f"{name}["))]
        self._marked.update(own)
        return "\n".join(self._worded(key, name) for key in own)

    def unmarked(self) -> list[str]:
        """The mistakes that nothing has shown yet."""
        rest = [key for key in self.errors if key not in self._marked]
        self._marked.update(rest)
        return [self._worded(key, WHOLE) for key in rest]

    def _worded(self, key: str, within: str) -> str:
        part = key.removeprefix(within).removeprefix(".")
        part = re.sub(r"^\[(\d+)]\.?", lambda index: f"Row {int(index[1]) + 1}, ", part).removesuffix(", ")
        return f"{part}: {self.errors[key]}" if part else self.errors[key]


def whole_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def untyped(value: object) -> str:
    """The text that `typed` reads as this value."""
    is_plain = isinstance(value, str) and value and value.isprintable() and typed(value.strip()) == value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


async def read(request: Request, most_bytes: int, files: int) -> FormData:
    """A file goes to disk as it arrives."""
    size, too_large = 0, HTTPException(413, f"This is over {most_bytes / 2**20:,g} MiB. Send less at once.")
    if (length := request.headers.get("content-length", "")).isdecimal() and float(length) > most_bytes:
        raise too_large

    async def receive() -> Message:
        nonlocal size
        message = await asyncio.wait_for(request.receive(), MOST_SECONDS)
        if (size := size + len(message.get("body", b""))) > most_bytes:
            raise too_large
        return message

    longest_field = MOST_FORM_BYTES if files else most_bytes
    try:
        async with asyncio.timeout(MOST_UPLOAD_SECONDS if files else MOST_SECONDS):
            limited = Request(request.scope, receive)
            return await limited.form(max_files=files, max_fields=_MOST_FIELDS, max_part_size=longest_field)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The form did not arrive in time. Send it again.") from None
    except (MultiPartException, FormParserError):
        raise HTTPException(400, "The form cannot be read. Go back, reload the page and send it again.") from None
