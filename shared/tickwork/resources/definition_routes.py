"""The routes that list, save, get and delete one kind of definition."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from tickwork.engine.context import Engine
from tickwork.resources.definitions import Resource, Saved
from tickwork.routing.answers import answer, answer_definition
from tickwork.routing.edits import TheEdit
from tickwork.routing.inputs import Conditions, PageParams, SaveParams, TheEngine, takes
from tickwork.routing.policy import Policy
from tickwork.routing.shapes import WorkflowDeleted


def definition_router(resource: Resource[Any], shape: Any, page_shape: Any, without: Collection[str] = ()) -> APIRouter:
    """`shape` and `page_shape` describe the answers. A resource with its own "list" or "delete" names it `without`."""
    kind = resource.kind
    router = APIRouter(prefix=f"/v1/{kind.plural}", tags=[kind.plural])

    if "list" not in without:

        @router.get("", name=f"list_{kind.plural}", response_model=page_shape)
        @Policy("read", "operation")
        async def list_(engine: TheEngine, params: Annotated[PageParams, Query()]) -> Response:
            found, token = await resource.page(engine, params.limit, params.page_token)
            return answer({kind.plural: await resource.views(engine, found), "next_page_token": token})

    @router.put(
        "/{name}",
        name=f"put_{kind.name}",
        response_model=shape,
        responses={201: {"model": shape}},
        openapi_extra=takes(kind.request),
    )
    @Policy("write", "new")
    async def put(
        engine: TheEngine, name: str, edit: TheEdit, precondition: Conditions, params: Annotated[SaveParams, Query()]
    ) -> Response:
        async def current() -> Mapping[str, Any]:
            return await resource.view(engine, await resource.get(engine, name))

        body = await edit.body(engine, current)
        saved = await resource.save(engine, name, body, dry_run=params.dry_run, precondition=precondition)
        return await answer_saved(engine, resource, saved, dry_run=params.dry_run)

    @router.get("/{name}", name=f"get_{kind.name}", response_model=shape)
    @Policy("read", kind.name)
    async def get(engine: TheEngine, name: str) -> Response:
        return answer_definition(await resource.view(engine, await resource.get(engine, name)))

    if "delete" not in without:

        @router.delete("/{name}", name=f"delete_{kind.name}", response_model=WorkflowDeleted)
        @Policy("write", kind.name)
        async def delete(engine: TheEngine, name: str, precondition: Conditions) -> Response:
            await resource.delete(engine, name, precondition)
            return answer({"name": name, "deleted": True})

    return router


async def answer_saved(engine: Engine, resource: Resource[Any], saved: Saved[Any], *, dry_run: bool) -> Response:
    view = {**await resource.view(engine, saved.value), **saved.moves}
    if saved.warnings or resource.always_lists_warnings:
        view["warnings"] = saved.warnings
    return answer_definition(view, 201 if saved.created else 200, dry_run=dry_run)
