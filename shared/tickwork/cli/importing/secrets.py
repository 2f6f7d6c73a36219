"""Takes credentials out of an address and its headers, and puts `${secret:NAME}` in their place."""

import re
from collections.abc import Callable, Container
from dataclasses import replace
from urllib.parse import unquote_plus

from tickwork.cli.importing.names import secret_name
from tickwork.cli.importing.result import Job
from tickwork.rules.security.credentials import address_holds_credential, header_holds_credential

FUNCTION_KEY = r"[\w%/+=-]{30,}"
"""Azure Functions takes its key as "code", a name that is harmless with a shorter value."""

Keep = Callable[[str, str], str]
"""Takes a word to name the secret by and the location of its value, and returns `${secret:NAME}`."""


def with_secrets(job: Job, name: str, *, taken: Container[str] = ()) -> Job:
    workflow, secrets = dict(job.workflow), dict(job.secrets)

    def keep(word: str, where: str) -> str:
        secret = secret_name(name, word)
        while secret in secrets or secret in taken:
            secret += "_"
        secrets[secret] = f"{where} of {name}"
        return f"${{secret:{secret}}}"

    if "url" in workflow:
        workflow["url"] = _address(workflow["url"], keep)
    if "headers" in workflow:
        workflow["headers"] = {key: _header(key, value, keep) for key, value in workflow["headers"].items()}
    return replace(job, workflow=workflow, secrets=secrets)


def _header(name: str, value: str, keep: Keep) -> str:
    if not (header_holds_credential(name, value) or address_holds_credential(value)):
        return value
    if scheme := re.match(r"(?i)\s*(bearer|basic|token) +", value):
        return f"{scheme[1]} " + keep(name, f'what follows "{scheme[1]}" in the header {name}')
    return keep(name, f"the header {name}")


def _address(url: str, keep: Keep) -> str:
    before, mark, query = url.partition("?")
    if address_holds_credential(before):
        return keep("url", "the whole address")
    return before + mark + "&".join(_parameter(pair, keep) for pair in query.split("&"))


def parameter_holds_credential(pair: str) -> bool:
    return address_holds_credential(f"?{pair}") or bool(re.fullmatch(f"code={FUNCTION_KEY}", pair))


def _parameter(pair: str, keep: Keep) -> str:
    if not parameter_holds_credential(pair):
        return pair
    name = pair.partition("=")[0]
    return f"{name}=" + keep(unquote_plus(name), f'"{name}", as it is written in the address')
