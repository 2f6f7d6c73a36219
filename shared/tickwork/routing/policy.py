"""What each route declares about its callers and its input. A route with no policy is refused to everyone."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeVar

from fastapi import Request

from tickwork.wire import HistoryKind, Role

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Policy:
    """Decorates a route's function: `@Policy("read", "schedule")`."""

    role: Role | Literal["anyone"]
    """The least role. A route for `anyone` needs no token: it reveals nothing, or checks a secret of its own."""
    reach: HistoryKind | Literal["new", "all", "tick", "operation"]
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

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        endpoint.policy = self  # type: ignore[attr-defined]
        return endpoint


def policy_of(request: Request) -> Policy:
    """For code that runs after `authorize`, which refuses a route that has none."""
    policy: Policy = request.scope["route"].endpoint.policy
    return policy


class OpenPaths:
    """The paths that need no token. A route with parameters opens every path that starts as its own does."""

    def __init__(self, routes: Iterable[Any], *prefixes: str) -> None:
        policies = ((route.path, getattr(route.endpoint, "policy", None)) for route in routes)
        self._paths = {path for path, policy in policies if policy and policy.role == "anyone"}
        self._prefixes = (*(path.partition("{")[0] for path in self._paths if "{" in path), *prefixes)

    def __contains__(self, path: str) -> bool:
        return path in self._paths or path.startswith(self._prefixes)
