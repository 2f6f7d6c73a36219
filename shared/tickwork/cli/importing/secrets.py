"""Takes credentials out of an address and its headers, and puts `${secret:NAME}` in their place."""

import re
from collections.abc import Container
from urllib.parse import unquote_plus

from tickwork.cli.importing.names import secret_name
from tickwork.cli.importing.result import Job
from tickwork.rules.security.credentials import address_holds_credential, header_holds_credential

FUNCTION_KEY = r"[\w%/+=-]{30,}"
"""Azure Functions takes its key as "code", a name that is harmless with a shorter value."""


def move_to_secrets(job: Job, name: str, taken: Container[str]) -> None:
    def keep(word: str, where: str) -> str:
        secret = secret_name(name, word)
        while secret in job.secrets or secret in taken:
            secret += "_"
        job.secrets[secret] = f"{where} of {name}"
        return f"${{secret:{secret}}}"

    def parameter(pair: str) -> str:
        if not parameter_holds_credential(pair):
            return pair
        key = pair.partition("=")[0]
        return f"{key}=" + keep(unquote_plus(key), f'"{key}", as it is written in the address')

    before, mark, query = job.workflow.get("url", "").partition("?")
    if address_holds_credential(before):
        job.workflow["url"] = keep("url", "the whole address")
    elif query:
        job.workflow["url"] = before + mark + "&".join(map(parameter, query.split("&")))
    headers = job.workflow.get("headers", {})
    for key, value in headers.items():
        if header_holds_credential(key, value) or address_holds_credential(value):
            if scheme := re.match(r"(?i)\s*(bearer|basic|token) +", value):
                headers[key] = f"{scheme[1]} " + keep(key, f'what follows "{scheme[1]}" in the header {key}')
            else:
                headers[key] = keep(key, f"the header {key}")


def parameter_holds_credential(pair: str) -> bool:
    return address_holds_credential(f"?{pair}") or bool(re.fullmatch(f"code={FUNCTION_KEY}", pair))
