"""From what a spec says of a log to where its rows are."""

from collections.abc import Iterator

from pydantic import BaseModel

from twyman.errors import suggest
from twyman.spec.connections import Connection
from twyman.spec.load import Spec
from twyman.spec.location import Location
from twyman.spec.logs import Stored
from twyman.spec.problem import KeyPath

_READ_UNASKED = "sequence sequence_number seq stream date day"


def locate_log(spec: Spec, path: tuple[str, ...], log: Stored, frame: object = None) -> Location:
    """A frame stands in for whatever the spec names."""
    shared = {"folder": spec.folder, "timezone": spec.project.timezone, **log.spelling}
    if frame is not None:
        return Location(path[-1], frame=frame, **shared)
    if not log.is_located:
        raise spec.error((*path, "path"), "this is missing. Give a file, glob or folder, or else a `table`.")
    keys = tuple(filter(None, path))
    if log.connection:
        shared["connection"] = connection_of(spec, (*keys, "connection"), log.connection)
    if log.connection and path[0] != "identities":  # whose columns are found by their endings
        shared["mentioned"] = " ".join([_READ_UNASKED, *_texts(spec.project)])
    label = log.path or log.table or f"the query of {'.'.join(keys[1:] or keys)}"
    return Location(label, log.path, table=log.table, query=log.query, **shared)


def connection_of(spec: Spec, at: KeyPath, name: str) -> Connection:
    if name not in (known := spec.project.connections):
        cure = suggest(name, known) if known else "Declare it under `connections`."
        raise spec.error(at, f"there is no connection '{name}'. {cure}")
    return known[name]


def _texts(node: object) -> Iterator[str]:
    """Every name and expression of a spec, defaults too."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, BaseModel) and not isinstance(node, Connection):
        yield from _texts(tuple(value for _, value in node))
    elif isinstance(node, dict | tuple):
        for each in node.items() if isinstance(node, dict) else node:
            yield from _texts(each)
