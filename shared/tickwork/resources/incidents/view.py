"""What needs attention, as the API shows it."""

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.resources.incidents.attention import Attention
from tickwork.resources.queues.view import queue_views
from tickwork.resources.runs.view import execution_summary, time_or_null
from tickwork.rules.incidents import counts_over_time, groups_of
from tickwork.rules.schedules.overlap import blocker_of
from tickwork.timing import format_time


async def attention_view(engine: Engine, attention: Attention) -> wire.Attention:
    now = engine.now()
    return {
        "now": format_time(now),
        "unresolved": len(attention.failures),
        "failures": groups_of(attention.failures),
        "failure_times": counts_over_time(attention.failures, now),
        "more": attention.more,
        "missed": [
            {
                "schedule_id": schedule.id,
                "reason": each.reason,
                "at": format_time(each.at),
                "until": format_time(each.until),
                "count": each.count,
            }
            for schedule in attention.missed
            for each in schedule.missed
        ],
        "blocked": [
            {
                "schedule_id": schedule.id,
                "since": format_time(block.since),
                "skipped": block.skipped,
                "blocked_by": blocker_of(schedule, None) or schedule.blocked_by,
            }
            for schedule in attention.blocked
            if (block := schedule.block)
        ],
        "stale_schedules": attention.stale,
        "paused_schedules": [
            {
                "schedule_id": schedule.id,
                "note": pause.note,
                "until": time_or_null(pause.until),
                "at": format_time(pause.at),
                "by_failures": pause.by_failures,
            }
            for schedule in attention.paused
            if (pause := schedule.pause)
        ],
        "queues": await queue_views(engine, attention.queues),
        "reviews": [execution_summary(each) for each in attention.reviews],
        "more_of": attention.more_of,
    }
