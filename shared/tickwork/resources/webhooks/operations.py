"""Creating, rotating and deleting a webhook."""

from msgspec.structs import replace

from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.schedule import Hook, Schedule
from tickwork.resources.schedules.operations import change_schedule
from tickwork.resources.webhooks.request import HookRequest
from tickwork.rules.security.access import check_may_use
from tickwork.rules.security.proof import matches_a_secret


async def create_hook(engine: Engine, schedule_id: str, request: HookRequest) -> Hook:
    # Hex digits are base64 too, as Standard Webhooks needs, and they pass through a URL unharmed.
    secret = request.secret or f"whsec_{engine.new_token()}{engine.new_token()}"

    def rule(schedule: Schedule, _: int) -> Schedule:
        check_may_use(engine.caller, f"workflow:{schedule.spec.workflow}", "workflow")  # A hook takes any payload.
        old = schedule.hook or Hook(secret, "buffer_all", in_url=False)
        overlap, in_url = request.overlap or old.overlap, old.in_url if request.in_url is None else request.in_url
        is_repeat = matches_a_secret(secret, [old.secret]) and (overlap, in_url) == (old.overlap, old.in_url)
        if schedule.hook and not is_repeat and not request.rotate:
            raise Refusal("CONFLICT", 'this schedule has a webhook; send {"rotate": true} to replace its secret')
        return replace(schedule, hook=Hook(secret, overlap, in_url, issued=bool(request.secret)))

    hook = (await change_schedule(engine, schedule_id, rule)).hook
    assert hook is not None
    return hook


async def delete_hook(engine: Engine, schedule_id: str) -> None:
    await change_schedule(engine, schedule_id, lambda schedule, _: replace(schedule, hook=None))
