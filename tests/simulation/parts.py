"""What a history has besides schedules, ticks and runners. Each draws only some of it, which keeps it cheap.

The checker works out which times were due, and which history entries each write must hold. Each result of a step, and
each cancelled run, needs a cause in the simulation. Each part adds its own checks:

- Cloud Tasks: tasks are refused, lost, late and repeated. Checked: minute ticks bring all to an end. With sound tasks,
  work begins within 2 s.
- A queue: it is edited, paused, tripped and held by 429s. Checked: the target's calls keep to its limits. After the
  faults, no slot idles for over 3 s while a run waits (6 s if clocks differ).
- More steps: scripts, `max_parallel`, and callbacks that are early, late, repeated or forged. Checked: a step takes
  only its own result.
- Webhooks: deliveries are repeated and wait through pauses, and secrets are rotated. Checked: an accepted delivery has
  one run, or a true reason for its skip. Those that wait run in order, and never during their pause. A wrong secret
  starts none.
- Later starts: they are repeated with other times. Checked: none begins early.
- Bulk calls: cancels, retries, pauses and resumes. Checked: what it reports is done, and nothing that matched is
  passed over. A dry run changes nothing.
- A calendar: it and its schedule's roll are edited for a week, around the times that they move. Checked: no origin
  starts twice, or is lost silently.
- Slow hours: an hourly schedule has late ticks, long runs and backfills. Checked: a time is missed only past its
  limit, and is then listed. A block is reported after an hour. No backfill causes a skip.
- Reporting jobs: jobs are long, time out, and are cancelled, frozen or killed. Requests are cut, and reports are lost,
  late and repeated. Checked: by a ledger of what really ran, nothing takes the slot or the place of an attempt that is
  known to be running. No confirmed checkpoint or log line is lost, and no line is kept twice.
- Durable jobs: the jobs library runs steps, sleeps, reviews, calls, maps and waits for events. Jobs crash around each
  step, and runs are cancelled and retried. Events come early, twice, and as a wait begins or ends, also for YAML
  steps. Checked: a saved step does not run again, unless in a replaced attempt that has not heard so. A step keeps to
  its attempts. A replay gets the same values. No event is lost or used twice in a run.
- Batched reports: jobs of both kinds report through the library's `Batcher`, to two servers that remember recent runs.
  Batches are lost, late, repeated and partly answered, and hold reports of replaced attempts. Checked: the same.
- Groups: tenants' runs are started in bursts, fanned out, cancelled and retried, and `per_group` is edited. Checked:
  each group keeps to its limits and its order. One run at a time has a group's Cursor, and gets the latest.
- Debounce: starts come in bursts, are repeated, and race with the lease. Checked: the last input runs, after its wait
  and no later than `debounce_max` allows. A repeated request changes nothing.
- Dependencies: two loads and a report fail, and are paused, retried and backfilled. Checked: a run begins only once
  its dependencies have completed, and then it does begin.
- Replicas: two or three servers share the work, and one is killed. Checked: its work begins within 10 s.
- Wrong clocks: a process's clock jumps by ten minutes or more. Checked: it writes only heartbeats by that clock.
- A clock jump: on SQLite, the machine's clock jumps forward and comes back. Checked: no time starts twice, the
  schedule goes on, and SINCE is not in the future.

Tolerances: clocks are up to 1.5 s off. When they differ, a time within 3 s of an edit or a pause may start or not, and
a rate's window may be 3 s short. A skip's reason must be one that the schedule's policies allow, but the checker does
not choose between several. A run may wait while slow URLs fill a process, each within its share. Histories seldom use
up the permits, so `test_fairness.py` tests how those are shared.
"""

import random

CHANCES = {
    "cloud tasks": 0.4,
    "more steps": 0.4,
    "webhooks": 0.25,
    "later starts": 0.25,
    "bulk calls": 0.25,
    "calendar": 0.2,
    "replicas": 0.15,
    "wrong clocks": 0.2,
    "clock jump": 0.1,
    "slow hours": 0.15,
    "reporting jobs": 0.25,
    "durable jobs": 0.15,
    "groups": 0.25,
    "debounce": 0.07,
    "dependencies": 0.08,
}
SQS_CHANCE = 0.3
"""Of the histories with "cloud tasks". It has its own dice, so it changes no other part of a seed."""
BATCHING_CHANCE = 0.4
"""Of the histories with jobs. It too has its own dice."""
WITH_THEIR_OWN_USERS = ("groups", "debounce", "dependencies")
"""Each takes the place of the usual schedules and their users, so that it adds nothing to a history's cost."""


def has_queue(seed):
    return seed % 3 == 2


def parts_of(seed):
    dice = random.Random(f"parts {seed}")
    parts = {part for part, chance in CHANCES.items() if dice.random() < chance}
    if "replicas" in parts:  # Servers hand off to themselves.
        parts.discard("cloud tasks")
    if not has_queue(seed):
        parts.discard("groups")
    if "durable jobs" in parts:  # They are costly, so they take the place of the parts that bear least on them.
        parts &= {"durable jobs", "cloud tasks", "bulk calls", "wrong clocks"}
    if own := [part for part in WITH_THEIR_OWN_USERS if part in parts]:
        parts &= {own[0], "cloud tasks", "wrong clocks"}
    if "cloud tasks" in parts and random.Random(f"sqs {seed}").random() < SQS_CHANCE:
        parts.add("sqs")
    if parts & {"reporting jobs", "durable jobs"} and random.Random(f"batching {seed}").random() < BATCHING_CHANCE:
        parts.add("batched reports")
    return parts | ({"queue"} if has_queue(seed) else set())
