"""What each regressor of `twyman.analysis.cohort.Attributes` says of a unit, in the user's names."""

from collections import defaultdict

from twyman.analysis.probes.lab import Lab
from twyman.checks.pre_period import Covariates, Known


def described(lab: Lab, _: Covariates) -> list[Known]:
    known, flags = [], defaultdict(list)
    for column, each in lab.enrolment.covariates.items():
        name = each.covariate
        if each.level is not None:
            known.append(Known(f"the share with {name} = {each.level}", (column,), True))
            flags[name].append(column)
        elif each.flags_missing:
            known.append(Known(f"the share with no {name}", (column,), True))
        else:
            known.append(Known(name, (column,), False))
    # The first value has no flag, and a surplus there would be spread thinly over all the others.
    rest = [(name, tuple(columns)) for name, columns in flags.items() if len(columns) > 1]
    return known + [Known(f"the share with another {name} than the commonest", own, True) for name, own in rest]
