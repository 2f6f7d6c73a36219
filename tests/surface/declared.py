"""The documented surface of this code, in the form that `comparison.py` reads. It needs no server and no store."""

import ast
import inspect
import re
import typing
from pathlib import Path
from types import NoneType, UnionType

import typer.main
from pydantic import TypeAdapter

import tickwork
from tests.surface.comparison import LIMITS
from tickwork import jobs, testing, wire
from tickwork.cli import COMMANDS, app, load_command
from tickwork.cli.common.errors import Exit
from tickwork.dispatch import open_dispatch, open_engine
from tickwork.model.config.settings import Settings
from tickwork.model.errors import STATUS_OF_CODE
from tickwork.testing import fixtures
from tickwork.web.app import create_app

ROOT = Path(__file__).parents[2]
_TYPE_NAMES = {NoneType: "null", bool: "boolean", int: "integer", float: "number", str: "string", typing.Any: "any"}


def declared():
    cli = typer.main.get_command(app)
    cli.commands = {name: load_command(name) for name in COMMANDS}
    entries = (*_api(), *_command("tickwork", cli), *_exports(), *_settings(), *_deployment())
    surface = {name: {key: fact for key, fact in facts.items() if fact not in (None, [])} for name, facts in entries}
    surface |= {f"error {code}": {"is": [f"status {status}"]} for code, status in STATUS_OF_CODE.items()}
    return surface | {f"exit code {code.value}": {"is": [code.name]} for code in Exit}


def _choices(schema):
    """A JSON schema's unions, enums and lists, as one flat list."""
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return list(dict.fromkeys(choice for each in union for choice in _choices(each)))
    if "$ref" in schema:
        return [schema["$ref"].rpartition("/")[2]]
    if "enum" in schema or "const" in schema:
        return [repr(value) for value in schema.get("enum") or [schema["const"]]]
    if schema.get("type") == "array":
        return [f"list of {each}" for each in _choices(schema.get("items", {}))]
    return [schema.get("type", "any")]


def _input(schema, required=False):
    limits = {key: each[key] for each in (schema, *schema.get("anyOf", ())) for key in LIMITS if key in each}
    return {"takes": _choices(schema), "required": required or None, "default": schema.get("default"), **limits}


def _parameter(parameter):
    """A query or a header has no null, and a list in one may be given just once."""
    facts = _input(parameter["schema"], parameter.get("required"))
    single = dict.fromkeys(each.removeprefix("list of ") for each in facts["takes"] if each != "null")
    return facts | {"takes": list(single), "is": ["repeatable"] * any("list of " in each for each in facts["takes"])}


def _api():
    settings = Settings(store="sqlite:never-opened.db", auth="none")
    document = create_app(open_engine(settings), tick_by=open_dispatch(settings)).openapi
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield route, {"is": [f"named {operation['operationId']}"] + ["open"] * (not operation["security"])}
            for each in operation.get("parameters", ()):
                if each["in"] != "path":
                    yield f"{route} {each['in']}:{each['name']}", _parameter(each)
            if body := operation.get("requestBody"):
                yield f"{route} body", _input(body["content"]["application/json"]["schema"])
            for status, answer in operation["responses"].items():
                if status.startswith("2"):
                    gives = _choices(answer["content"]["application/json"]["schema"])
                    headers = [f"sent with {header}" for header in answer.get("headers", ())]
                    yield f"{route} {status}", {"gives": gives, "is": headers}
    for title, whole in document["components"]["schemas"].items():
        # A workflow's other forms, with one step at the top, repeat the fields of the steps.
        schema = whole.get("oneOf", [whole])[0]
        yield f"schema {title}", {}
        for name, field in schema.get("properties", {}).items():
            required = name in schema.get("required", ())
            output = {"gives": _choices(field), "optional": not required or None}
            yield f"schema {title} {name}", _input(field, required) if title.endswith(("Body", "Part")) else output


def _types(hint):
    if isinstance(hint, str):  # It names something that is imported only for type checking.
        return [each.removeprefix("wire.").replace("None", "null") for each in hint.split(" | ")]
    if isinstance(hint, typing.TypeVar) and hint.__name__ == "T":  # A job's input, which by default is anything.
        return ["any"]
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, UnionType):
        return [name for each in arguments for name in _types(each)]
    if origin is typing.Literal:
        return [repr(each) for each in arguments]
    return [_TYPE_NAMES.get(hint) or getattr(origin or hint, "__name__", "any")]


def _command(name, command):
    yield name, {}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        hint = each.type_descriptor.annotation
        items = typing.get_args(hint) if typing.get_origin(hint) is list else ()  # It may be given just once.
        facts = {
            "takes": [kind for part in (hint, *items) for kind in _types(part) if kind != "null"],
            "required": each.required or None,
            "default": None if each.required else each.default,
            "minimum": each.min,
            "maximum": each.max,
            "is": [f"read from {each.envvar}"] if each.envvar else [],
        }
        spellings = [f"argument:{arguments.index(each) + 1}"] if each in arguments else each.opts + each.secondary_opts
        yield from ((f"{name} {spelling}", facts) for spelling in spellings)
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)


def _exports():
    for module in (tickwork, jobs, testing):
        for name in module.__all__:
            yield from _object(f"{module.__name__}.{name}", getattr(module, name))
    # Their fields are among the API's schemas.
    yield from ((f"tickwork.wire.{name}", {}) for name in vars(wire) if name[0] != "_" and not hasattr(typing, name))
    yield from ((f"fixture {name}", {}) for name in vars(fixtures) if name.startswith("tickwork"))


def _object(name, value):
    if inspect.isclass(value):
        yield name, {"is": ["an Exception"] * issubclass(value, Exception)}
        members = dict.fromkeys(inspect.get_annotations(value)) | dict(inspect.getmembers(value))
        if value is jobs.Job:  # Only the decorator makes one.
            del members["__init__"]
        for member, inner in members.items():
            if member in ("__init__", "__call__", "__enter__") or not (member[0] == "_" or hasattr(Exception, member)):
                yield from _object(f"{name} {member}", inner)
    elif inspect.isfunction(value):
        hints = inspect.get_annotations(value)
        # Nobody uses a result of None, so such a function may begin to return something.
        yield name, {"gives": [] if hints.get("return") is None else _types(hints["return"])}
        for place, each in enumerate(inspect.signature(value).parameters.values()):
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                yield f"{name} {'**' if each.kind is each.VAR_KEYWORD else '*'}", {}
            elif each.name != "self":
                facts = {"takes": _types(hints.get(each.name, typing.Any))}
                facts["is"] = [f"at position {place}"] * (each.kind is not each.KEYWORD_ONLY)
                facts["is"] += ["a keyword"] * (each.kind is not each.POSITIONAL_ONLY)
                default = each.default if isinstance(each.default, str | int | float | None) else repr(each.default)
                facts |= {"required": True} if each.default is each.empty else {"default": default}
                yield f"{name} {each.name}", facts
    else:
        yield name, {}


def _settings():
    yield "setting", {}
    schema = TypeAdapter(Settings).json_schema()
    for name, field in schema["properties"].items():
        if name != "otel":
            variable = "SECRET_*" if name == "secrets" else name.upper()
            yield f"setting TICKWORK_{variable}", _input(field, name in schema["required"])


def _deployment():
    """Read as text, so that it needs no Terraform."""
    for each in ast.parse((ROOT / "functions/main.py").read_text()).body:
        if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef) and not each.name.startswith("_"):
            yield f"function {each.name}", {}
    yield "terraform variable", {}
    terraform = "\n".join(path.read_text() for path in sorted((ROOT / "infra/gcp").glob("*.tf")))
    for name, block in re.findall(r'^variable "(\w+)" \{$(.*?)^\}', terraform, re.MULTILINE | re.DOTALL):
        default = next(iter(re.findall(r"^  default += (.*)", block, re.MULTILINE)), None)
        takes = re.findall(r"^  type += (\w+)", block, re.MULTILINE)
        yield f"terraform variable {name}", {"takes": takes, "required": default is None or None, "default": default}
    yield from ((f"terraform output {name}", {}) for name in re.findall(r'^output "(\w+)"', terraform, re.MULTILINE))
