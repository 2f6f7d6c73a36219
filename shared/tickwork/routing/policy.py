"""What each route declares about its callers and its input."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from inspect import signature
from typing import Any, Literal, TypeVar

from starlette.requests import Request

from tickwork.model.requests.checks import Checked
from tickwork.wire import HistoryKind, Role

Reach = HistoryKind | Literal["new", "all", "tick", "operation"]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Policy:
    role: Role | Literal["anyone"]
    """The least role. A route for `anyone` needs no token: it reveals nothing, or checks a secret of its own."""
    reach: Reach
    """How a key's prefixes apply.

    - A kind: the path names one of that kind, which must be within the prefixes.
    - `new`: the path has a name that the key must be allowed to create.
    - `all`: a key with prefixes is refused.
    - `tick`: every key is refused.
    - `operation`: nothing is checked here, so the operation must go by `engine.caller` or its own secret.
    """
    _: KW_ONLY
    during_restore: bool = False
    """Skip the check that the store is not being restored."""
    is_list: bool = False
    """Limit it like a list, although its answer has no `next_page_token`."""
    takes_anything: bool = False
    """Accept any query, body and conditional header."""
    checks_own_input: bool = False
    """The route checks its query and body itself."""
    takes_masks: bool = False
    """Accept masked values in the body, which is safe only if the route saves nothing."""


@dataclass(frozen=True)
class Declaration:
    """A route, as `Router.on` was given it."""

    method: str
    path: str
    endpoint: Callable[..., Any]
    policy: Policy
    name: str
    tags: list[str]
    gives: Any
    takes: tuple[type[Checked], ...]
    status: int
    created: Any

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The type of each of the endpoint's arguments, by name."""
        return {name: each.annotation for name, each in signature(self.endpoint).parameters.items()}


class Router:
    def __init__(self, *, prefix: str = "", tags: list[str]) -> None:
        self._prefix, self._tags = prefix, tags
        self.routes: list[Declaration] = []

    def on(
        self,
        route: str,
        role: Role | Literal["anyone"],
        reach: Reach,
        gives: Any,
        *takes: type[Checked],
        status: int = 200,
        created: Any = None,
        name: str | None = None,
        **policy: bool,
    ) -> Callable[[Endpoint], Endpoint]:
        """Declares a route: `@router.on("POST /{name}/pause", "operate", "queue", wire.Queue, PauseRequest)`.

        `gives`, `takes` and `created` describe the answer, the body and a 201 answer for OpenAPI, which leaves out a
        route that `gives` None. Routes parse bodies themselves, to keep users' numbers exact.

        The endpoint's arguments are passed by name: the path's parameters, `engine`, `request`, `body`, `precondition`,
        `idempotency_key`, and `params`, whose type is the model of the query.
        """
        method, _, path = route.partition(" ")
        path, own = self._prefix + path, Policy(role, reach, **policy)

        def add(endpoint: Endpoint) -> Endpoint:
            called = name or endpoint.__name__
            self.routes.append(
                Declaration(method, path, endpoint, own, called, self._tags, gives, takes, status, created)
            )
            return endpoint

        return add


def policy_of(request: Request) -> Policy:
    policy: Policy = request.scope["route"].policy
    return policy


class OpenPaths:
    """The paths that need no token. A route with parameters opens every path that starts as its own does."""

    def __init__(self, routes: Iterable[Declaration], *prefixes: str) -> None:
        self._paths = {route.path for route in routes if route.policy.role == "anyone"}
        self._prefixes = (*(path.partition("{")[0] for path in self._paths if "{" in path), *prefixes)

    def __contains__(self, path: str) -> bool:
        return path in self._paths or path.startswith(self._prefixes)
