"""From what a spec says of a log to where its rows are."""

from twyman.spec.load import Spec
from twyman.spec.location import Location
from twyman.spec.logs import Stored


def locate_log(spec: Spec, path: tuple[str, ...], log: Stored, frame: object = None) -> Location:
    """A frame stands in for whatever the spec names."""
    shared = {"folder": spec.folder, "timezone": spec.project.timezone, **log.spelling}
    if frame is not None:
        return Location(path[-1], frame=frame, **shared)
    if not log.is_located:
        raise spec.error((*path, "path"), "this is missing. Give a file, glob or folder, or else a `table`.")
    connection = spec.project.connections[log.connection] if log.connection else None
    label = log.path or log.table or f"the query of {path[-1]}"
    return Location(label, log.path, table=log.table, query=log.query, connection=connection, **shared)
