"""A designed experiment, ready to be put in a spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from twyman.api import outputs
from twyman.errors import InputError
from twyman.render.exhibit import Exhibit
from twyman.render.terminal import exhibits_text
from twyman.spec import document
from twyman.spec.load import read_bytes, validated

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Proposal:
    key: str
    experiment: Mapping[str, Any]  # its keys, as a spec has them
    exhibits: Sequence[Exhibit]  # what it can answer, and at what cost
    figures: Mapping[str, Any] = field(default_factory=dict)  # the same for programs
    tables: Mapping[str, "pa.Table"] = field(default_factory=dict)  # CSV files that go with it, by name

    def to_dict(self) -> dict[str, Any]:
        return {"experiments": {self.key: dict(self.experiment)}, **self.figures}

    def to_yaml(self) -> str:
        return _dumped({"experiments": {self.key: _styled(self.experiment, is_top=True)}})

    def write(self, path: str | PathLike[str]) -> list[Path]:
        """Adds it to a spec, which may be new, and puts its tables beside that. Gives the files."""
        from pyarrow import csv

        path = Path(path)
        spec: Any = document.parse(read_bytes(path), str(path)) if path.exists() else {}
        if spec:
            spec = _yaml().load(path)  # this reading keeps the comments and the quotes
        spec = spec or CommentedMap()
        if not isinstance(spec, Mapping) or self.key in (spec.get("experiments") or {}):
            raise InputError(f"{path} is no spec, or has an experiment '{self.key}' already. Choose another --key.")
        spec["experiments"] = spec.get("experiments") or CommentedMap()  # type: ignore[index]
        spec["experiments"][self.key] = _styled(self.experiment, is_top=True)
        text = _dumped(spec)
        whole: Any = document.parse(text.encode(), str(path))
        whole["sources"] = whole.get("sources") or {"events": {}}  # a server's spec may leave them to the collector
        validated(whole, path.parent, str(path))
        files = {path.with_name(name): table for name, table in self.tables.items()}
        for file in filter(Path.exists, files):
            raise InputError(f"{file} exists already, and is never replaced. Move it, or choose another --key.")
        outputs.write_text(path, text, ())
        for file, table in files.items():
            csv.write_csv(table, file)
        return [path, *files]

    def __repr__(self) -> str:
        return exhibits_text(self.exhibits)


def _styled(value: object, *, is_top: bool = False) -> object:
    """What holds only scalars goes on one line."""
    styled: CommentedMap | CommentedSeq
    if isinstance(value, Mapping):
        styled, members = CommentedMap({key: _styled(each) for key, each in value.items()}), list(value.values())
    elif isinstance(value, list | tuple):
        styled, members = CommentedSeq(map(_styled, value)), list(value)
    else:
        return value
    if not is_top and not any(isinstance(each, Mapping | list | tuple) for each in members):
        styled.fa.set_flow_style()
    return styled


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 120
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _dumped(spec: object) -> str:
    text = StringIO()
    _yaml().dump(spec, text)
    return text.getvalue()
