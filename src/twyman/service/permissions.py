"""What each role may do."""

from typing import get_args

from twyman.errors import InputError
from twyman.spec.conduct import Conduct
from twyman.store.people import Person, Role

ROLES: tuple[Role, ...] = get_args(Role)  # each may do all that the earlier ones may


class ForbiddenError(InputError):
    pass


def holds(person: Person, role: Role) -> bool:
    return ROLES.index(person.role) >= ROLES.index(role)


def require(person: Person, role: Role) -> None:
    if not holds(person, role):
        raise ForbiddenError(f"This needs the role {role}, and yours is {person.role}. An admin can change your role.")


def may_change(person: Person, experiment: Conduct) -> bool:
    is_owner = person.email in (owner.lower() for owner in experiment.owners)
    return holds(person, "experimenter" if is_owner else "admin")


def require_owner(person: Person, experiment: Conduct) -> None:
    require(person, "experimenter")
    if not may_change(person, experiment):
        ask = " or ".join([*experiment.owners[:3], "an admin"])
        raise ForbiddenError(f"Only an experiment's owners and admins can change it. Ask {ask} to make you an owner.")
