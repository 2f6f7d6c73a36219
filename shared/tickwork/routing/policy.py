"""What each route declares about its callers and its input. A route with no policy is refused to everyone."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeVar

from fastapi import APIRouter, Request

from tickwork.model.requests.checks import Checked
from tickwork.wire import ErrorAnswer, HistoryKind, Role

Reach = HistoryKind | Literal["new", "all", "tick", "operation"]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

BODY_MODELS: set[type[Checked]] = set()
_ERRORS: dict[int | str, dict[str, Any]] = {"default": {"model": ErrorAnswer, "description": "An error"}}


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


class Router(APIRouter):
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
        """
        method, _, path = route.partition(" ")
        BODY_MODELS.update(takes)
        suffix = "Part" if method == "PATCH" else "Body"
        schemas = [{"$ref": f"#/components/schemas/{model.__name__}{suffix}"} for model in takes]
        body = {"content": {"application/json": {"schema": schemas[0] if len(takes) == 1 else {"anyOf": schemas}}}}

        def add(endpoint: Endpoint) -> Endpoint:
            endpoint.policy = Policy(role, reach, **policy)  # type: ignore[attr-defined]
            self.add_api_route(
                path,
                endpoint,
                methods=[method],
                name=name,
                status_code=status,
                response_model=gives,
                include_in_schema=gives is not None,
                responses=_ERRORS | ({201: {"model": created}} if created else {}),
                generate_unique_id_function=lambda route: route.name,
                openapi_extra={"requestBody": body} if takes else None,
            )
            return endpoint

        return add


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
