"""Writes a tree in another engine's SQL so that it means what it does on DuckDB, whatever the session's settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import ErrorLevel, exp

from twyman.errors import InputError
from twyman.query.sql import Scalar, lit

# An operation's stand-in, or None where sqlglot's own translation is right. It is given untranslated operands.
Rule = Callable[["Dialect", exp.Expr], exp.Expr | None]

_LONGEST_FORM = 4_000_000  # a rule may repeat an operand, so nesting multiplies the text
_WRITTEN = "written"  # in the `meta` of an operand that has been translated


@dataclass(frozen=True)
class Dialect:
    name: str  # sqlglot's
    title: str
    forms: Mapping[str, str]  # constant SQL, which input reaches only as translated operands: {0}, {1}, ...
    rules: Mapping[type[exp.Expr], Rule]
    patterns: Mapping[str, str]  # see `patterns.translated`

    def sql(self, node: exp.Expr) -> str:
        return self._written(self._translated(node))

    def form(self, key: str, *operands: exp.Expr | Scalar) -> exp.Expr:
        text = self.forms[key].format(*(self.sql(lit(each)) for each in operands))
        return verbatim(f"({self._bounded(text)})")

    def as_it_is(self, node: exp.Expr) -> exp.Expr:
        """The operation as sqlglot writes it, over translated operands."""
        return verbatim(self._written(self._rebuilt(node)))

    def with_rules(self, rules: Mapping[type[exp.Expr], Rule]) -> "Dialect":
        return replace(self, rules={**self.rules, **rules})

    def refusal(self, what: str) -> InputError:
        return InputError(f"{self.title} cannot work out {what} as DuckDB does. Compute it in the source's `query`.")

    def _translated(self, node: exp.Expr) -> exp.Expr:
        if (text := node.meta_get(_WRITTEN)) is not None:
            return verbatim(text)
        rule = self.rules.get(type(node))
        if rule and isinstance(node, exp.Condition):
            node = type(node)(**{key: self._written_once(value) for key, value in node.args.items()})
        stand_in = rule(self, node) if rule else None
        return self._rebuilt(node) if stand_in is None else self._translated(stand_in)

    def _written_once(self, operand: object) -> object:
        """With its SQL, or a rule that repeats it would multiply the work at each level of nesting."""
        if isinstance(operand, list):
            return [self._written_once(each) for each in operand]
        if not isinstance(operand, exp.Condition) or operand.meta_get(_WRITTEN) is not None:
            return operand
        if not any(type(each) in self.rules and not isinstance(each, exp.Literal) for each in operand.walk()):
            return operand
        known = type(operand)(**operand.args)
        known.meta[_WRITTEN] = self._bounded(self.sql(operand))
        return known

    def _bounded(self, text: str) -> str:
        if len(text) > _LONGEST_FORM:
            raise InputError(f"An expression is nested too deeply for {self.title}. Compute part of it in a `query`.")
        return text

    def _rebuilt(self, node: exp.Expr) -> exp.Expr:
        """A new node, because our trees share theirs."""
        return type(node)(**{key: self._argument(value) for key, value in node.args.items()})

    def _argument(self, value: object) -> object:
        if isinstance(value, list):
            return [self._argument(each) for each in value]
        return self._translated(value) if isinstance(value, exp.Expr) else value

    def _written(self, node: exp.Expr) -> str:
        try:
            return node.sql(self.name, copy=False, comments=False, unsupported_level=ErrorLevel.RAISE)
        except sqlglot.errors.UnsupportedError as error:
            raise self.refusal(f"an expression ({error})") from None


def verbatim(text: str) -> exp.Expr:
    """SQL that is in the engine's dialect already."""
    return exp.Var(this=text)
