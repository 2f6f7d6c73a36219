"""Saves jobs as the workflows and schedules that stand for them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import typer

from tickwork.cli.apply.applying import run_apply, write_all
from tickwork.cli.apply.document import Document, MadeDocument
from tickwork.cli.apply.plan import Difference, plan
from tickwork.cli.common.errors import UserError
from tickwork.cli.common.output import confirm
from tickwork.cli.jobs.loading import definitions_of, load_jobs
from tickwork.cli.jobs.ownership import former_bases, leftovers
from tickwork.cli.jobs.reference import Reference
from tickwork.client import Client
from tickwork.jobs.serving.masking import masked
from tickwork.model.requests.checks import is_http_url
from tickwork.model.text.jsontext import JsonText
from tickwork.resources.batches.request import read_entries

_OF_DEV = re.compile(r"http://127\.0\.0\.1:[0-9]+")


def apply_jobs(
    reference: Reference,
    url: str | None,
    label: tuple[str, str] | None,
    *,
    prune_jobs: bool,
    yes: bool = False,
    dry_run: bool,
    as_json: bool,
) -> None:
    base_url = (url or "").strip()
    if not is_http_url(base_url):
        expected = "expected the address at which your app serves the jobs, such as https://shop.example.com/jobs"
        raise typer.BadParameter(expected, param_hint="--url")

    def read() -> Document:
        return MadeDocument(str(reference), definitions_of(reference, load_jobs(reference), base_url))

    def before_writing(client: Client, changes: list[Difference]) -> Iterator[Difference]:
        if (moving := former_bases(changes, base_url)) and not (yes or dry_run):
            _confirm_move(moving, base_url)
        return leftovers(client, changes, base_url=base_url, prune=prune_jobs)

    run_apply(read, label, before_writing, dry_run=dry_run, as_json=as_json)


def _confirm_move(moving: Mapping[str, str], base_url: str) -> None:
    jobs = f"the job {next(iter(moving))}" if len(moving) == 1 else f"{len(moving)} jobs"
    question = f"Move {jobs} from {_listed(moving.values())} to {_listed([base_url])}, with any runs that are waiting?"
    try:
        confirm(question, "Give --yes to move jobs without being asked.")
    except typer.Exit:
        raise UserError("The jobs keep their address.") from None


def _listed(addresses: Iterable[str]) -> str:
    return " and ".join(sorted(set(map(masked, addresses))))


def save_for_dev(tickwork_url: str, reference: Reference, document: Any, base_url: str) -> list[str]:
    """Returns what to print. Jobs that have left the code are deleted, since calls to them could only fail."""
    with Client(tickwork_url, "", parse_float=JsonText) as client:
        made = MadeDocument(str(reference), document)
        entries = read_entries(made.sections())
        changes = plan(client, made, entries)
        # `dev` serves jobs at a bare port on loopback. Any other address is a deployed app's.
        if deployed := [each for each in former_bases(changes, base_url).values() if not _OF_DEV.fullmatch(each)]:
            raise UserError(f"This store's jobs are served at {_listed(deployed)}; give dev a store of its own.")
        changes += list(leftovers(client, changes, base_url=base_url, prune=True, app_lacks_them=True))
        write_all(client, entries, changes)
        times = {name: _when_next(client, name) for name in document["schedules"]}
    lines = [f"  {name}: {times.get(name, 'runs when started')}" for name in document["workflows"]]
    lines = lines or ["  No jobs yet: put @jobs.job() above a function."]
    lines += [
        f"Deleted the {each.kind} {each.name}, which left the code." for each in changes if each.action == "delete"
    ]
    return lines + [f"Warning for {each.name}: {warning}" for each in changes for warning in each.warnings]


def _when_next(client: Client, name: str) -> str:
    view = client.get_schedule(name)
    if view["paused"]:
        return "paused"
    return f"next at {view['next_fire_at']}" if view["next_fire_at"] else "no time to come"
