"""YAML to JSON and back for a request, within bounds that suit a server."""

from typing import Any

from tickwork import wire
from tickwork.model import limits
from tickwork.model.errors import Refusal
from tickwork.model.requests.actions import ConvertRequest
from tickwork.model.requests.checks import MAX_FAULTS
from tickwork.model.text.jsontext import MAX_DEPTH, dumps
from tickwork.model.yamltext.reading import Fault, Unparsable, YamlDocument
from tickwork.model.yamltext.writing import to_yaml

_TOO_LONG = f"it is over the limit of {limits.CONVERT_BYTES // limits.KIB} KiB; convert less at once"


def convert(request: ConvertRequest) -> wire.Converted:
    if request.yaml is not None:
        value = _read(request.yaml)
    else:
        assert request.json_ is not None
        if excess := _excess(value := request.json_.value()):
            raise Refusal("INVALID_REQUEST", excess, "json")
    return {"yaml": to_yaml(value), "json": value}


def _read(text: str) -> Any:
    if len(text.encode()) > limits.CONVERT_BYTES:
        raise _refusal([Fault(1, "", _TOO_LONG)])
    try:
        document = YamlDocument(text, most_values=limits.CONVERT_VALUES, most_growth=limits.CONVERT_BYTES)
    except Unparsable as error:
        raise _refusal([error.fault]) from None
    if excess := _excess(document.value):
        document.report("", excess)
    if document.faults:
        raise _refusal(document.faults)
    return document.value


def _excess(value: Any) -> str | None:
    """The limit that a value breaks, if any. What an alias repeats counts each time, since it is written out."""
    level, count = [value], 1
    for _ in range(MAX_DEPTH + 1):
        mappings = [each for each in level if isinstance(each, dict)]
        lists = [each for each in level if isinstance(each, list)]
        if not (mappings or lists):
            return _TOO_LONG if len(dumps(value).encode()) > limits.CONVERT_BYTES else None
        if (count := count + 2 * sum(map(len, mappings)) + sum(map(len, lists))) > limits.CONVERT_VALUES:
            return f"it has more than {limits.CONVERT_VALUES:,} keys and values; convert less at once"
        level = [inner for each in (*map(dict.values, mappings), *lists) for inner in each]
    return f"it is nested more than {MAX_DEPTH} deep"


def _refusal(faults: list[Fault]) -> Refusal:
    first, *others = (
        Refusal("INVALID_REQUEST", f"line {fault.line}: {fault.message[:500]}", "yaml")
        for fault in sorted(set(faults))[:MAX_FAULTS]
    )
    first.others = others
    return first
