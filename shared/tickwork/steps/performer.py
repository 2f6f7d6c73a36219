"""Performs a runner's attempts: the only place where steps call URLs or run scripts."""

from tickwork.model.config.settings import SECRET_PREFIX, Settings
from tickwork.model.execution import Execution, Result
from tickwork.rules.security.credential_search import credentials_of_run
from tickwork.steps.failure import Failure
from tickwork.steps.kinds import KINDS, MakesAttempts
from tickwork.steps.masking import masked, secrets_named, secrets_of


class Performer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._secrets = secrets_of(settings)
        self._opened: dict[str, MakesAttempts] = {}

    async def perform(self, execution: Execution, now: int) -> Result:
        """One attempt at `execution.step`. Raises only when cancelled, which abandons the attempt."""
        secrets = secrets_named(getattr(execution.step, "secrets", ()), self._settings)
        secrets += (run.callback_token for run in execution.steps if run.callback_token)
        secrets += credentials_of_run(execution)
        try:
            result = await self._attempt(execution, now, secrets)
        except Failure as failure:
            result = Result(error=str(failure), retryable=failure.retryable, unsent=failure.unsent)
        except Exception as error:
            # Report only the error's type, because a library's message may quote the URL or a header.
            result = Result(error=f"Unexpected {type(error).__name__}")
        return result._replace(error=masked(result.error, [*self._secrets, *secrets])) if result.error else result

    async def close(self) -> None:
        opened, self._opened = self._opened, {}
        for each in opened.values():
            await each.close()

    async def _attempt(self, execution: Execution, now: int, secrets: list[str]) -> Result:
        step = execution.step
        if (open_kind := KINDS[step.KIND].open) is None:
            raise Failure("Only url and script steps can be performed")
        # Opened on first use, since an HTTP session belongs to the event loop that creates it.
        if step.KIND not in self._opened:
            self._opened[step.KIND] = open_kind(self._settings)
        if missing := [name for name in getattr(step, "secrets", ()) if name not in self._settings.secrets]:
            raise Failure(f"The secret {missing[0]} is not set; set {SECRET_PREFIX}{missing[0]}")
        return await self._opened[step.KIND].attempt(execution, step, now, secrets)
