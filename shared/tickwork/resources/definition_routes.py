"""The routes that list, save, get and delete one kind of definition."""

from collections.abc import Collection, Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tickwork.engine.context import Engine
from tickwork.resources.definitions import Resource, Saved
from tickwork.routing.answers import answer
from tickwork.routing.edits import read_edit
from tickwork.routing.inputs import PageParams, SaveParams
from tickwork.routing.policy import Router
from tickwork.routing.shapes import WorkflowDeleted
from tickwork.rules.preconditions import Precondition


def definition_router(resource: Resource[Any], shape: Any, page_shape: Any, without: Collection[str] = ()) -> Router:
    """`shape` and `page_shape` describe the answers. A resource with its own "list" or "delete" names it `without`."""
    kind = resource.kind
    router = Router(prefix=f"/v1/{kind.plural}", tags=[kind.plural])

    if "list" not in without:

        @router.on("GET", "read", "operation", page_shape, name=f"list_{kind.plural}")
        async def list_(engine: Engine, params: PageParams) -> Response:
            """Lists them by name."""
            found, token = await resource.page(engine, params.limit, params.page_token)
            return answer({kind.plural: await resource.views(engine, found), "next_page_token": token})

    @router.on("PUT /{name}", "write", "new", shape, kind.request, created=shape, name=f"put_{kind.name}")
    async def put(
        engine: Engine, name: str, request: Request, precondition: Precondition, params: SaveParams
    ) -> Response:
        """Creates or replaces the definition."""

        async def current() -> Mapping[str, Any]:
            return await resource.view(engine, await resource.get(engine, name))

        body = await read_edit(engine, request, current)
        saved = await resource.save(engine, name, body, dry_run=params.dry_run, precondition=precondition)
        return await answer_saved(engine, resource, saved, dry_run=params.dry_run)

    @router.on("GET /{name}", "read", kind.name, shape, name=f"get_{kind.name}")
    async def get(engine: Engine, name: str) -> Response:
        """Returns the definition."""
        return answer(await resource.view(engine, await resource.get(engine, name)))

    if "delete" not in without:

        @router.on("DELETE /{name}", "write", kind.name, WorkflowDeleted, name=f"delete_{kind.name}")
        async def delete(engine: Engine, name: str, precondition: Precondition) -> Response:
            """Deletes it, unless in use."""
            await resource.delete(engine, name, precondition)
            return answer({"name": name, "deleted": True})

    return router


async def answer_saved(engine: Engine, resource: Resource[Any], saved: Saved[Any], *, dry_run: bool) -> Response:
    view = {**await resource.view(engine, saved.value), **saved.moves}
    if saved.warnings or resource.always_lists_warnings:
        view["warnings"] = saved.warnings
    # A dry run saves nothing, so it has no ETag.
    return answer(view | {"etag": None} if dry_run else view, 201 if saved.created else 200)
