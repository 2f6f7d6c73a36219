"""In a history with jobs: their workflows, and what their owners do meanwhile."""

from tests.simulation.callers import Starting
from tests.simulation.checkers.ledger import TIMEOUTS
from tests.simulation.durable.programs import JOB
from tests.simulation.machine import true_time
from tests.simulation.users import Intent
from tickwork.common.job_protocol import COMPLETED
from tickwork.resources.runs.operations import release


def workflows(queue):
    step = {
        "name": "job",
        "url": "https://app.invalid/job",
        "expect": {"json": {COMPLETED: "job"}},
        "yields": ["Cursor"],
        "retry": {"attempts": 2, "backoff": "3s"},
        **({"queue": queue} if queue else {}),
    }
    return {f"job-{timeout}": {"steps": [step | {"timeout": timeout}]} for timeout in TIMEOUTS}


def burst(dice, parts):
    """Starts jobs that run side by side, so that their reports can share a batch."""
    for number in range(dice.choice((3, 5))):
        workflow = JOB if "durable jobs" in parts else f"job-{dice.choice(list(TIMEOUTS))}"
        yield Starting("start", "", {"execution_id": f"burst-{number}", "workflow": workflow}, until=true_time())


class Releasing(Intent):
    async def send(self, engine):
        await release(engine, self.body["id"], None)


def interventions(dice, executions):
    """A cancel of a running job, then often a retry at once, and sometimes a release."""
    if running := [each.id for each in executions if each.lease and each.step.name == "job"]:
        body = {"id": dice.choice(running)}
        yield Intent("cancel", "", body)
        if dice.random() < 0.6:
            yield Intent("retry", "", body)
        if dice.random() < 0.25:
            yield Releasing("release", "", body)
