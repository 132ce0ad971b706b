"""What each regressor of `twyman.analysis.cohort.Attributes` says of a unit, in the user's names."""

from collections import defaultdict

from sqlglot import exp

from twyman.analysis.probes.lab import Lab
from twyman.checks.pre_period import Covariates, Known
from twyman.query import sql


def described(lab: Lab, request: Covariates) -> list[Known]:
    known, flags = [], defaultdict(list)
    for column, value in lab.enrolment.covariates.items():
        name = request.names[int(next(value.find_all(exp.Column)).name.removeprefix("covariate"))]
        if level := value.find(exp.EQ):
            known.append(Known(f"the share with {name} = {_value(level)}", (column,), True))
            flags[name].append(column)
        elif isinstance(value.this, exp.Case):
            known.append(Known(f"the share with no {name}", (column,), True))
        else:
            known.append(Known(name, (column,), False))
    # The first value has no flag, and a surplus there would be spread thinly over all the others.
    rest = [(name, tuple(columns)) for name, columns in flags.items() if len(columns) > 1]
    return known + [Known(f"the share with another {name} than the commonest", own, True) for name, own in rest]


def _value(test: sql.Expr) -> str:
    """Of a test that a dimension's code is some number."""
    spelt = (each.this.find(exp.Literal) for each in test.find_all(exp.If) if each.args["true"] == test.expression)
    return next((each.name for each in spelt if each and each.is_string and each.name), "(other or missing)")
