"""Sends a Python job's attempt to the address at which the job is served now."""

from tickwork.model.execution import Execution
from tickwork.model.workflow import Workflow
from tickwork.records.changes.owners import owner_of_run
from tickwork.records.txn import Txn
from tickwork.rules.runs import jobs


def at_current_address(txn: Txn, execution: Execution) -> Execution:
    """Costs a job's attempt one read, and other steps none."""
    workflow = txn.get_unless_damaged(Workflow, execution.workflow) if jobs.job_step(execution.definition) else None
    if workflow and jobs.has_moved(execution, workflow) and jobs.may_move(workflow, owner_of_run(txn, execution)):
        return jobs.moved(execution, workflow)
    return execution
