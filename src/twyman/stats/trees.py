"""One operation on every array in nested dataclasses and tuples."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from twyman.stats.moments import Array

Tree = TypeVar("Tree")


def map_arrays(change: Callable[..., Array], *trees: Tree) -> Tree:
    """`change` is given the arrays that stand at the same place in each tree."""
    first: Any = trees[0]
    result: Any
    if is_dataclass(first):
        parts = (map_arrays(change, *(getattr(tree, each.name) for tree in trees)) for each in fields(first))
        result = first.__class__(*parts)
    elif isinstance(first, tuple):
        result = tuple(map_arrays(change, *parts) for parts in zip(*trees, strict=True))
    else:
        result = change(*trees)
    return result  # type: ignore[no-any-return]
