"""Uploaded files. Each has a private folder, under a name of ours, that only its uploader can find."""

import hashlib
import json
import re
import secrets
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

import msgspec

from twyman.render.display import printable
from twyman.service.installation import Installation
from twyman.service.jobs import KEPT_FOR
from twyman.service.mistakes import FieldError
from twyman.service.platform import Actor
from twyman.service.refusals import NotFoundError
from twyman.spec.location import Location
from twyman.store.folder import PRIVATE

MOST_BYTES = 500 * 2**20
MOST_KEPT_EACH = 5

_LONGEST_NAME = 120
_ENDING = re.compile(r"(\.[a-z0-9]{1,8})?(\.gz)?$", re.ASCII)  # all that the readers learn from a name
_ABOUT = "about.json"


@dataclass(frozen=True)
class Upload:
    id: str
    name: str  # as the browser gave it, and only ever shown
    ending: str
    size: int
    uploaded_at: datetime
    folder: str
    job: str = ""  # its latest analysis

    @property
    def expires_at(self) -> datetime:
        return self.uploaded_at + KEPT_FOR

    @property
    def location(self) -> Location:
        return Location(self.name, f"data{self.ending}", Path(self.folder))


def keep(here: Installation, actor: Actor, name: str, content: BinaryIO) -> Upload:
    """It is deleted when its time is up, when its uploader has too many newer ones, or when the server next starts."""
    name = printable(re.split(r"[/\\]", name)[-1]).strip()[-_LONGEST_NAME:] or "The file"
    ending = next(_ENDING.finditer(name.lower()))[0]
    if ending in (".yaml", ".yml"):
        raise FieldError({"file": f"{name} is a spec, which only names other files. Upload the data, a row a unit."})
    upload_id = secrets.token_hex(12)
    folder = here.folder.scratch / f"{_prefix(actor)}{upload_id}"
    folder.mkdir(PRIVATE)
    _discard_after(KEPT_FOR, folder)
    upload = Upload(upload_id, name, ending, 0, here.platform.clock(), str(folder))
    with (folder / str(upload.location.path)).open("xb") as copy:
        shutil.copyfileobj(content, copy)
        upload = replace(upload, size=copy.tell())
    if upload.size > MOST_BYTES:
        discard(upload)
        raise FieldError({"file": f"{name} is over {MOST_BYTES // 2**20} MiB. Compress it with gzip, or use Parquet."})
    for oldest in listing(here, actor)[MOST_KEPT_EACH - 1 :]:
        discard(oldest)
    describe(upload)
    return upload


def describe(upload: Upload) -> None:
    draft = Path(upload.folder, secrets.token_hex(8))
    draft.write_bytes(msgspec.json.encode(upload))
    draft.replace(draft.with_name(_ABOUT))


def listing(here: Installation, actor: Actor) -> list[Upload]:
    """The newest first."""
    found = []
    for about in here.folder.scratch.glob(f"{_prefix(actor)}*/{_ABOUT}"):
        with suppress(FileNotFoundError):
            upload = msgspec.json.decode(about.read_bytes(), type=Upload)
            if upload.expires_at > here.platform.clock():
                found.append(upload)
            else:
                discard(upload)
    return sorted(found, key=lambda each: each.uploaded_at, reverse=True)


def find(here: Installation, actor: Actor, upload_id: str) -> Upload:
    for upload in listing(here, actor):
        if upload.id == upload_id:
            return upload
    raise NotFoundError("This file is no longer kept, or was uploaded by someone else. Upload it again.")


def discard(upload: Upload) -> None:
    shutil.rmtree(upload.folder, ignore_errors=True)


def _discard_after(wait: timedelta, folder: Path) -> None:
    timer = threading.Timer(wait.total_seconds(), shutil.rmtree, [folder], {"ignore_errors": True})
    timer.daemon = True
    timer.start()


def _prefix(actor: Actor) -> str:
    return f"upload-{hashlib.sha256(json.dumps([actor.name, actor.environment]).encode()).hexdigest()[:32]}-"
