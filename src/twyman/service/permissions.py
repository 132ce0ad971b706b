"""What each role may do."""

from typing import get_args

from twyman.errors import InputError
from twyman.spec.conduct import Conduct
from twyman.spec.metrics import Metric
from twyman.store.people import Person, Role

ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that the earlier ones may


class ForbiddenError(InputError):
    pass


def holds(person: Person, role: Role) -> bool:
    return ROLES.index(person.role) >= ROLES.index(role)


def require(person: Person, role: Role) -> None:
    if not holds(person, role):
        raise ForbiddenError(f"This needs the role {role}, and yours is {person.role}. An admin can change your role.")


def may_change(person: Person, owned: Conduct | Metric) -> bool:
    is_owner = person.email in (owner.lower() for owner in owned.owners)
    return holds(person, "experimenter" if is_owner else "admin")


def require_owner(person: Person, owned: Conduct | Metric) -> None:
    require(person, "experimenter")
    if not may_change(person, owned):
        whose = "an experiment's" if isinstance(owned, Conduct) else "a metric's"
        ask = " or ".join([*owned.owners[:3], "an admin"])
        raise ForbiddenError(f"Only {whose} owners and admins can change it. Ask {ask} to make you an owner.")
