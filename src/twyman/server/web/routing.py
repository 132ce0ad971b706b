"""How a page module declares its routes, the role that each needs, and its place in the navigation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from starlette.responses import Response

from twyman.service.permissions import ROLES
from twyman.store.people import Role

MOST_FORM_BYTES = 2**20

Needed = Role | Literal["anyone"]
Handler = Callable[..., Response]  # takes the `Visit`, and the path's parameters other than `environment`
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True)
class Page:
    module: str
    method: Literal["GET", "POST"]
    path: str  # below /app
    role: Needed
    handler: Handler
    most_bytes: int = 0
    files: int = 0

    def __post_init__(self) -> None:
        if self.role not in ("anyone", *ROLES) or (self.role == "anyone" and "{environment}" in self.path):
            raise ValueError(f"{self.method} {self.path} must declare one of the roles {', '.join(ROLES)}.")


@dataclass(frozen=True)
class Nav:
    """It shows to those who may open its path."""

    group: Literal["Learn", "Operate", "Manage"]
    label: str
    icon: str
    path: str


@dataclass
class Pages:
    name: str  # static/NAME.css and static/NAME.js, where they exist, load with its pages
    nav: Nav | None = None
    under: str | None = None  # the module whose navigation entry is lit, if it has none itself
    declared: list[Page] = field(default_factory=list)

    def get(self, path: str, *, role: Needed) -> Callable[[H], H]:
        return self._declaring("GET", path, role)

    def post(self, path: str, *, role: Needed, most_bytes: int = MOST_FORM_BYTES, files: int = 0) -> Callable[[H], H]:
        return self._declaring("POST", path, role, most_bytes, files)

    def role_of(self, path: str) -> Needed:
        return next(page.role for page in self.declared if (page.method, page.path) == ("GET", path))

    def _declaring(self, method: Literal["GET", "POST"], path: str, role: Needed, *limits: int) -> Callable[[H], H]:
        def declare(handler: H) -> H:
            self.declared.append(Page(self.name, method, path, role, handler, *limits))
            return handler

        return declare
