"""The OpenAPI document: FastAPI's, plus the bodies that routes parse themselves."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

from fastapi import Header, Query
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic.json_schema import models_json_schema

from tickwork import __version__
from tickwork.resources.kinds import KINDS
from tickwork.resources.workflows.request import STEP_MODELS
from tickwork.routing.policy import Declaration, OpenPaths
from tickwork.wire import ErrorAnswer

_HEADERS: dict[str, dict[str, Any]] = {
    "precondition": {
        "if_match": Annotated[list[str] | None, Header(description="Act only on a definition with this ETag.")],
        "if_none_match": Annotated[list[str] | None, Header(description="`*` saves only if there is none yet.")],
    },
    "idempotency_key": {"idempotency_key": Annotated[str | None, Header()]},
}
"""The headers that each of these arguments of an endpoint is read from."""


def describe_api(routes: list[Declaration], open_paths: OpenPaths) -> dict[str, Any]:
    document = get_openapi(title="Tickwork", version=__version__, routes=[*map(_described, routes)])
    models = sorted({model for route in routes for model in route.takes}, key=lambda model: model.__name__)
    _, bodies = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}Body"
    )
    schemas = document["components"]["schemas"]
    schemas |= {f"{name}Body": schema for name, schema in bodies["$defs"].items()}
    schemas["ScheduleRequestPart"] = _as_patch(schemas["ScheduleRequestBody"], "SchedulePatch")
    schemas["HookPatchPart"] = _as_patch(schemas.pop("HookPatchBody"), "HookPatch")
    schemas["WorkflowRequestBody"] = _with_lone_steps(schemas)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in open_paths else [{"token": []}]
            _describe_etag(operation["responses"])
    return document


def _described(route: Declaration) -> APIRoute:
    """With the models of its answers, which are costly to build and which serving does not need."""
    suffix = "Part" if route.method == "PATCH" else "Body"
    schemas = [{"$ref": f"#/components/schemas/{model.__name__}{suffix}"} for model in route.takes]
    body = {"content": {"application/json": {"schema": schemas[0] if len(schemas) == 1 else {"anyOf": schemas}}}}
    responses: dict[int | str, dict[str, Any]] = {"default": {"model": ErrorAnswer, "description": "An error"}}
    if route.created:
        responses[201] = {"model": route.created}
    return APIRoute(
        route.path,
        _stand_in(route),
        methods=[route.method],
        name=route.name,
        tags=[*route.tags],
        status_code=route.status,
        response_model=route.gives,
        include_in_schema=route.gives is not None,
        responses=responses,
        generate_unique_id_function=lambda _: route.name,
        openapi_extra={"requestBody": body} if route.takes else None,
    )


def _stand_in(route: Declaration) -> Callable[[], None]:
    """A function that declares the route's path, query and headers as FastAPI expects, and has its docstring."""
    parameters = []
    for name, kind in route.arguments.items():
        if name == "params":
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, annotation=Annotated[kind, Query()]))
        elif f"{{{name}" in route.path:
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind))
        for header, described in _HEADERS.get(name, {}).items():
            parameters.append(Parameter(header, Parameter.KEYWORD_ONLY, annotation=described, default=None))

    def endpoint() -> None: ...

    endpoint.__doc__ = route.endpoint.__doc__
    endpoint.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


def _describe_etag(responses: dict[str, Any]) -> None:
    for response in responses.values():
        schema = response.get("content", {}).get("application/json", {}).get("schema", {})
        if schema.get("$ref", "").rpartition("/")[2].lower() in KINDS:
            description = "Of the definition, for If-Match. A dry run and a damaged record have none."
            response["headers"] = {"ETag": {"description": description, "schema": {"type": "string"}}}


def _as_patch(whole: dict[str, Any], title: str) -> dict[str, Any]:
    """The schema without defaults. A generated client would send them, resetting fields that it meant to keep."""
    properties = {
        name: {"anyOf": [{key: part for key, part in schema.items() if key != "default"}, {"type": "null"}]}
        for name, schema in whole["properties"].items()
    }
    return whole | {"title": title, "properties": properties, "required": []}


def _with_lone_steps(schemas: dict[str, Any]) -> dict[str, Any]:
    listed = schemas["WorkflowRequestBody"]
    top = {name: schema for name, schema in listed["properties"].items() if name != "steps"}
    lone = [
        step | {"title": f"One{step['title']}", "properties": step["properties"] | top, "required": [model.KIND]}
        for model in STEP_MODELS
        for step in [schemas[f"{model.__name__}Body"]]
    ]
    return {"oneOf": [listed, *lone]}
