"""What the one scan of a source must work out for each event, gathered from all the metrics over it."""

import math
from collections.abc import Iterable

from sqlglot import exp

from twyman.query import sql
from twyman.query.expression import Reader
from twyman.query.formula import Filter
from twyman.query.relation import As, Field, Relation

MOST_COMBINATIONS = 10_000  # of one filter's lists, which are crossed. Further lists are tested row by row
_SHORT_LIST = 16


class Lookup:
    """Equality tests on one column, answered by one search. A value's code is its place, from 1."""

    def __init__(self, name: str, key: sql.Expr) -> None:
        self.name = name
        self.key = key
        self.values: dict[object, tuple[int, sql.Expr]] = {}

    @property
    def is_short(self) -> bool:
        """Searching a short list of texts is quicker than a join."""
        return len(self.values) <= _SHORT_LIST and all(isinstance(each, str) for each in self.values)

    def code(self, value: sql.Expr) -> int:
        literal = value.find(exp.Literal)
        assert literal is not None
        identity = literal.name.strip(" ").lower() if literal.is_string else value.to_py()
        return self.values.setdefault(identity, (len(self.values) + 1, value))[0]


class Scan:
    def __init__(self, relation: Relation, common: "Scan | None" = None) -> None:
        """`common` hands out the names and codes, so that one pass over the events can serve several scans."""
        self._common = common or self
        self.reader: Reader = common.reader if common else Reader(relation)
        self.lookups: dict[sql.Expr, Lookup] = {}
        self.flags: dict[sql.Expr, str] = {}
        self.numbers: dict[sql.Expr, str] = {}
        self.others: dict[sql.Expr, str] = {}
        self._filters: dict[str, Filter] = {}
        self._numbers_by_text: dict[str, str] = {}

    @property
    def fields(self) -> dict[str, Field]:
        """What must be read, by our names for it, in an order that no other scan has a part in."""
        trees = [*self.lookups, *self.flags, *self.numbers, *self.others]
        known = {name: field for field, name in self.reader.names.items()}
        return {node.name: known[node.name] for tree in trees for node in tree.find_all(exp.Column)}

    @property
    def needs(self) -> frozenset[object]:
        """The columns that a pass must give. A lookup that has gained a value since is another."""
        lookups = [(each.name, len(each.values)) for each in self.lookups.values()]
        return frozenset([*lookups, *self.flags.values(), *self.numbers.values(), *self.others.values()])

    def joined(self, others: Iterable["Scan"]) -> "Scan":
        """One scan with all that these need."""
        whole = Scan(self.reader.relation, self._common)
        for each in (self, *others):
            whole.lookups |= each.lookups
            whole.flags |= each.flags
            whole.numbers |= each.numbers
            whole.others |= each.others
        return whole

    def filter(self, where: str | None) -> Filter:
        if where is None or not where.strip():
            return Filter()
        if where not in self._filters:
            self._filters[where] = self._split(self.reader.condition(where))
        return self._filters[where]

    def number(self, value: str) -> str:
        if value not in self._numbers_by_text:
            tree = self.reader.number(value)
            self._numbers_by_text[value] = _named(tree, "number", self.numbers, self._common.numbers)
        return self._numbers_by_text[value]

    def text_of(self, number: str) -> str:
        """How the user wrote the value in this column."""
        return next(text for text, name in self._numbers_by_text.items() if name == number)

    def anything(self, value: str) -> str:
        return _named(self.reader.anything(value), "other", self.others, self._common.others)

    def _split(self, condition: sql.Expr) -> Filter:
        codes: dict[str, frozenset[int]] = {}
        flags, reads_numbers = set(), False
        for test in _conjuncts(condition):
            equality = self._equality(test)
            if equality and math.prod(map(len, codes.values())) * len(equality[1]) <= MOST_COMBINATIONS:
                key, choices = equality
                known = self._common.lookups
                lookup = self.lookups[key] = known.setdefault(key, Lookup(f"code{len(known)}", key))
                passing = frozenset(lookup.code(choice) for choice in choices)
                codes[lookup.name] = passing & codes.get(lookup.name, passing)
            else:
                flags.add(_named(test, "flag", self.flags, self._common.flags))
            reads_numbers |= any(self.reader.reading(node) is As.NUMBER for node in test.find_all(exp.Column))
        return Filter(tuple(sorted(codes.items())), tuple(sorted(flags)), reads_numbers)

    def _equality(self, test: sql.Expr) -> tuple[sql.Expr, list[sql.Expr]] | None:
        """The column and the constants of `column = constant` or `column IN (constants)`."""
        if not isinstance(test, exp.EQ | exp.In):
            return None
        sides: list[sql.Expr] = list(test.iter_expressions())
        key, *choices = sides
        numbers = isinstance(key, exp.Column) and all(choice.is_number for choice in choices)
        texts = all(_is_folded_text(choice) for choice in choices)
        return (key, choices) if numbers or texts else None


def _named(tree: sql.Expr, stem: str, own: dict[sql.Expr, str], common: dict[sql.Expr, str]) -> str:
    own[tree] = common.setdefault(tree, f"{stem}{len(common)}")
    return own[tree]


def _is_folded_text(node: sql.Expr) -> bool:
    literal = node.find(exp.Literal)
    return literal is not None and literal.is_string and node == sql.folded(literal.copy())


def _conjuncts(condition: sql.Expr) -> list[sql.Expr]:
    inner = condition.unnest()
    return [*_conjuncts(inner.left), *_conjuncts(inner.right)] if isinstance(inner, exp.And) else [inner]
