"""A metric's SQL condition as a form has it: an event, rows of conditions, and whatever else only SQL can say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from twyman.errors import InputError
from twyman.query.expression import parse
from twyman.server.web import conditions
from twyman.service.mistakes import FieldError
from twyman_sdk.conditions import as_number

_EVENT = "event"
_MOST_DIGITS = 15
_BOUNDS: dict[str, type[exp.Expr]] = {"above": exp.GT, "at_least": exp.GTE, "below": exp.LT, "at_most": exp.LTE}
_NAMES_OF_BOUNDS = {kind: name for name, kind in _BOUNDS.items()}
_SEARCHES: dict[str, type[exp.Expr]] = {"contains": exp.Contains, "starts_with": exp.StartsWith}
_NAMES_OF_SEARCHES = {kind: name for name, kind in _SEARCHES.items()}
CHOICES = {name: conditions.CHOICES[name] for name in ("in", "not_in", *_SEARCHES, *_BOUNDS)}


@dataclass
class Filter:
    event: str = ""
    sql: str = ""
    tests: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # in the shape of a targeting

    @classmethod
    def of(cls, text: str | None, *, with_tests: bool = False, with_event: bool = True) -> "Filter":
        try:
            tree = parse(text).unnest() if text else None
        except InputError:
            return cls(sql=text or "")
        event, rest = "", []
        tests: dict[str, dict[str, Any]] = {}
        for node in tree.flatten() if isinstance(tree, exp.And) else [tree] if tree else []:
            match _test_in(node):
                case (name, "in", [value]) if with_event and name == _EVENT and not event:
                    event = value
                case (name, operator, operand) if with_tests and operator not in tests.get(name, {}):
                    tests.setdefault(name, {})[operator] = operand
                case _:
                    rest.append(node)
        if not (event or tests):
            return cls(sql=(text or "").strip())
        return cls(event, exp.and_(*rest).sql("duckdb") if rest else "", tests)

    def text(self, name: str) -> str | None:
        """`name` is the field to mark."""
        parts = [_condition(_EVENT, "in", [self.event], name)] if self.event else []
        parts += [_condition(each, *test, name) for each, own in self.tests.items() for test in own.items()]
        if not parts:
            return self.sql or None
        try:
            return exp.and_(*parts, *([parse(self.sql)] if self.sql else [])).sql("duckdb")
        except InputError as error:
            raise FieldError({name: str(error)}) from None


def _column(name: str) -> exp.Column:
    """Quoted unless SQL reads it bare as this very column."""
    try:
        is_bare = name.isidentifier() and parse(f"{name} = 1").this == exp.column(name)
    except InputError:
        is_bare = False
    return exp.column(name, quoted=not is_bare)


def _condition(name: str, operator: str, operand: Any, field_name: str) -> exp.Expr:
    if operator not in CHOICES or not operand:
        raise FieldError({field_name: f"Give {name} a test and a value."})
    if operator in _BOUNDS:
        if as_number(operand) is None:
            raise FieldError({field_name: f"{name} {CHOICES[operator]} needs one number, such as 12.5."})
        return _BOUNDS[operator](this=_column(name), expression=exp.Literal.number(operand))
    texts = [exp.Literal.string(each) for each in operand]
    if operator in _SEARCHES:
        return exp.or_(*(_SEARCHES[operator](this=_column(name), expression=each) for each in texts))
    if len(texts) == 1:
        return _column(name).eq(texts[0]) if operator == "in" else _column(name).neq(texts[0])
    return _column(name).isin(*texts) if operator == "in" else _column(name).isin(*texts).not_()


def _test_in(node: exp.Expr) -> tuple[str, str, Any] | None:
    """Only where the form's row would mean exactly the same."""
    is_negated = isinstance(node, exp.Not) and isinstance(node.this, exp.In)
    node = node.this if is_negated else node
    if not isinstance(column := node.args.get("this"), exp.Column) or column.table:
        return None
    operands = node.expressions if isinstance(node, exp.In) else [node.args.get("expression")]
    if type(node) in _NAMES_OF_BOUNDS and as_number(number := node.expression.sql()) is not None:
        is_kept = as_number(repr(float(number))) is not None and len(number) <= _MOST_DIGITS  # as the row shows it
        return (column.name, _NAMES_OF_BOUNDS[type(node)], number) if is_kept else None
    texts = [each.name for each in operands if each is not None and each.is_string]
    if not texts or len(texts) < len(operands) or not all(each and each == each.strip() for each in texts):
        return None
    if isinstance(node, exp.EQ | exp.NEQ | exp.In):
        return column.name, "not_in" if is_negated or isinstance(node, exp.NEQ) else "in", texts
    return (column.name, _NAMES_OF_SEARCHES[type(node)], texts) if type(node) in _NAMES_OF_SEARCHES else None
