"""Uploaded files, which only their uploader can find. They are kept in PostgreSQL, or else in the scratch folder."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

from twyman.render.display import printable
from twyman.service.jobs import KEPT_FOR
from twyman.service.mistakes import FieldError
from twyman.service.platform import Actor
from twyman.service.refusals import NotFoundError
from twyman.spec.location import Location
from twyman.store import jobs
from twyman.store import uploads as store
from twyman.store.folder import PRIVATE
from twyman.store.uploads import Upload as Upload

if TYPE_CHECKING:
    from twyman.service.installation import Installation

MOST_BYTES = 500 * 2**20
MOST_KEPT_EACH = 5

_LONGEST_NAME = 120
_PART_BYTES = 4 * 2**20
_ENDING = re.compile(r"(\.[a-z0-9]{1,8})?(\.gz)?$", re.ASCII)  # all that the readers learn from a name
_GONE = "This file is no longer kept, or was uploaded by someone else. Upload it again."


def keep(here: "Installation", actor: Actor, name: str, content: BinaryIO) -> Upload:
    """It is deleted when its time is up, or when its uploader has too many newer ones."""
    name = printable(re.split(r"[/\\]", name)[-1]).strip()[-_LONGEST_NAME:] or "The file"
    ending = next(_ENDING.finditer(name.lower()))[0]
    if ending in (".yaml", ".yml"):
        raise FieldError({"file": f"{name} is a spec, which only names other files. Upload the data, a row a unit."})
    if (size := content.seek(0, os.SEEK_END)) > MOST_BYTES:
        raise FieldError({"file": f"{name} is over {MOST_BYTES // 2**20} MiB. Compress it with gzip, or use Parquet."})
    content.seek(0)
    for oldest in listing(here, actor)[MOST_KEPT_EACH - 1 :]:
        discard(here, oldest)
    database, now = here.platform.database, here.platform.clock()
    upload = Upload(secrets.token_hex(12), actor.environment, actor.name, name, ending, "", size, now, now + KEPT_FOR)
    with database.writing() as connection:
        store.add(connection, upload)
    try:
        _write(here, upload, content)
    except Exception:
        discard(here, upload)
        raise
    return upload


@contextmanager
def on_disk(here: "Installation", upload: Upload) -> Iterator[Location]:
    file = _file(here, upload)
    if not here.platform.database.is_shared:
        yield Location(upload.name, file.name, file.parent)
        return
    with TemporaryDirectory(dir=here.scratch) as folder:
        with here.platform.database.reading() as connection, Path(folder, file.name).open("xb") as copy:
            copy.writelines(store.content(connection, upload.id))
            if copy.tell() != upload.size:
                raise NotFoundError(_GONE)
        yield Location(upload.name, file.name, Path(folder))


def set_job(here: "Installation", upload: Upload, job: str) -> None:
    with here.platform.database.writing() as connection:
        store.set_job(connection, upload.id, job)


def listing(here: "Installation", actor: Actor) -> list[Upload]:
    """The newest first."""
    return _unexpired(here, environment=actor.environment, owner=actor.name)


def find(here: "Installation", actor: Actor, upload_id: str) -> Upload:
    for upload in listing(here, actor):
        if upload.id == upload_id:
            return upload
    raise NotFoundError(_GONE)


def discard(here: "Installation", upload: Upload) -> None:
    with here.platform.database.writing() as connection:
        store.drop(connection, upload.id)
        jobs.drop(connection, [upload.job])
    shutil.rmtree(_file(here, upload).parent, ignore_errors=True)


def expire(here: "Installation") -> None:
    _unexpired(here)


def _unexpired(here: "Installation", **equal: str) -> list[Upload]:
    """The others are discarded."""
    with here.platform.database.reading() as connection:
        found, now = store.matching(connection, **equal), here.platform.clock()
    for upload in found:
        if upload.expires_at <= now:
            discard(here, upload)
    return [each for each in found if each.expires_at > now]


def _write(here: "Installation", upload: Upload, content: BinaryIO) -> None:
    if (database := here.platform.database).is_shared:
        for number, part in enumerate(iter(partial(content.read, _PART_BYTES), b"")):
            with database.urgently() as connection:  # so that no abort waits behind it
                store.add_part(connection, upload.id, number, part)
    else:
        (file := _file(here, upload)).parent.mkdir(PRIVATE)
        with file.open("xb") as copy:
            shutil.copyfileobj(content, copy)


def _file(here: "Installation", upload: Upload) -> Path:
    return here.scratch / f"upload-{upload.id}" / f"data{upload.ending}"
