"""One history: five minutes of the real engine under faults, then calm until all has ended. A seed fixes all of it."""

import asyncio
import contextlib
import functools
import logging
import random
from collections import Counter, defaultdict
from dataclasses import replace
from unittest import mock

from msgspec import structs

from tests.simulation import calendar_week, callers, clock_jump, cloud_tasks, queue_users, slow_hours, users
from tests.simulation.checkers import punctuality
from tests.simulation.checkers.account import MARGIN
from tests.simulation.checkers.jobs import is_job
from tests.simulation.checkers.ledger import LONGEST_REQUEST
from tests.simulation.checkers.promises import Witness
from tests.simulation.durable import people
from tests.simulation.durable.app import library_on_virtual_time
from tests.simulation.jobs import owners
from tests.simulation.jobs.reports import BatchingApp, batcher_on_virtual_time
from tests.simulation.jobs.request import call_job
from tests.simulation.machine import FAULTS, START, Blocking, Process, SqliteInMemory, VirtualLoop, true_time
from tests.simulation.parts import parts_of
from tests.simulation.tenants import debounce_users, dependency_users, group_users
from tickwork.dispatch.local import run_due, tick_and_run, working
from tickwork.engine import capacity
from tickwork.engine.logs import logger
from tickwork.model.config.settings import Settings
from tickwork.model.errors import Refusal
from tickwork.model.runs.execution import SharedObjects
from tickwork.model.schedules.schedule import Schedule
from tickwork.model.workflow import UrlStep
from tickwork.records import clock, marks, transact
from tickwork.records.encoding import due_of, sortable
from tickwork.resources.runs.logs import read_log
from tickwork.resources.runs.starts import parse_start
from tickwork.resources.workflows.operations import put_workflow
from tickwork.rules.webhooks import waiting
from tickwork.runner import due_scanner
from tickwork.scheduler import held, remote_start, tick
from tickwork.scheduler.start import start_each
from tickwork.steps.call import pages
from tickwork.store.port import Expect, Key, Record, StoreUnavailable, Write
from tickwork.timing import format_time

STORM_SECONDS = 300
END_AT = START + STORM_SECONDS * 1000
NAMES = ("a", "b")
OWN_USERS = {"groups": group_users, "debounce": debounce_users, "dependencies": dependency_users}
STEADY = Key("schedules", "steady")
DRAIN = 8000
"""A process dies by being cancelled, and a dead server would wait for its steps for ever."""
TINY_PAGES = {"SHORT_LIST": 1, "PAGE_ITEMS": 1, "KEPT_BYTES": 0}
"""So that a fan-out of two items is paged like a long one."""


def run_history(seed, store_url=None, parts=None):
    """Raises `Broken`, or returns the history. Without a store's URL it runs on SQLite."""
    history = History(seed, Blocking(store_url) if store_url else SqliteInMemory(), parts)
    with (
        mock.patch.object(remote_start, "start_remotely", history.start_over_network),
        mock.patch.multiple(logger, handlers=[history], propagate=False, level=logging.ERROR),
        mock.patch.object(clock, "_monotonic", true_time),
        mock.patch.object(transact, "check_clock", functools.partial(_unobserved, transact.check_clock)),
        # Small enough for a few schedules to fill.
        mock.patch.object(capacity, "URL_PERMITS", history.dice.choice((8, capacity.URL_PERMITS))),
        mock.patch.object(due_scanner, "BURST", history.dice.choice((1, due_scanner.BURST))),
        mock.patch.object(due_scanner, "PAGE", history.dice.choice((2, due_scanner.PAGE))),
        mock.patch.object(tick, "SCHEDULES_PER_PAGE", history.dice.choice((2, tick.SCHEDULES_PER_PAGE))),
        mock.patch.object(held, "PER_WRITE", 1 if seed % 2 else held.PER_WRITE),
        mock.patch.object(waiting, "LONGEST_WAIT", f"{history.witness.held.longest_wait // 1000}s"),
        mock.patch.multiple(pages, **TINY_PAGES) if seed % 3 == 1 else contextlib.nullcontext(),
        library_on_virtual_time(seed) if "durable jobs" in history.parts else contextlib.nullcontext(),
        batcher_on_virtual_time() if history.batching_app else contextlib.nullcontext(),
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
    ):
        try:
            runner.run(history.unfold())
        finally:
            history.store.close()
    return history


async def _unobserved(check_clock, engine):
    """The check between a decision and its write reads the clock too, and can stall. The checker ignores it."""
    process = engine.store
    reading = process.last_reading
    await check_clock(engine)
    process.last_reading = reading


def _work_due(value):
    """A history does not wait a week for a missed time to leave `attention`, or for unused objects to be deleted."""
    if isinstance(value, SharedObjects):
        return None
    return due_of(structs.replace(value, missed=()) if isinstance(value, Schedule) else value)


def fill_the_permits(steps, slots):
    """Slow URLs may fill a process between them, if each had under half of it before its last call."""
    held = defaultdict(list)
    for step in steps:
        if isinstance(step, UrlStep):
            held[step.url].append(3 if step.yields else 1)
    kept_to_shares = all(sum(calls) - max(calls) < slots / 2 for calls in held.values())
    return kept_to_shares and sum(map(sum, held.values())) >= slots


class History(logging.Handler):
    def __init__(self, seed, store, parts):
        super().__init__()
        self.seed, self.parts = seed, parts_of(seed) if parts is None else parts
        self.dice, self.store, self.faults = random.Random(seed), store, Counter()
        self.skewed = self.dice.random() < 0.5
        self.fault_rate = self._storm_rate = self.dice.choice((0.02, 0.06, 0.15))
        # Some races need one kind of fault several times over, and no death in between.
        self.fault_kinds = self.dice.sample(FAULTS, self.dice.choice((1, 2, len(FAULTS), len(FAULTS))))
        if "stalled runners" in self.parts:
            self.fault_rate = self._storm_rate = 0.15
            self.fault_kinds = ("stall before", "stall after")
        self.task_service = cloud_tasks.TaskService(self) if "cloud tasks" in self.parts else None
        self.settings = Settings(
            store="simulated",
            start_url=self.dice.choice((None, "https://api.invalid")),
            public_url="https://api.invalid",
            allow_scripts=True,
            drain=DRAIN,
            max_step_timeout=LONGEST_REQUEST,
            **(cloud_tasks.SETTINGS if self.task_service else {}),
        )
        self.witness = Witness(MARGIN if self.skewed else 0)
        self.witness.held.longest_wait = 600_000 if seed % 5 < 3 else 45_000  # In place of a week.
        self.target = users.Target(self.dice, self.witness)
        self.has_queue = "queue" in self.parts
        self.own_users = [module for part, module in OWN_USERS.items() if part in self.parts]
        self.runners_stay = self.has_queue and self.dice.random() < 0.75
        """As in production, a runner spaces its writes to a queue, and waits for room that is about to come."""
        self.processes, self._tasks, self.is_over = {}, [], False
        self._app_tasks = []
        self.batching_app = BatchingApp(self) if "batched reports" in self.parts else None
        self.on_one_machine, self.machine_jump = False, 0

    def move_to_one_machine(self, witness, fault_kinds):
        """Its processes share a clock, and have no network between them and the store."""
        self.on_one_machine, self.skewed, self.parts, self.task_service = True, False, set(), None
        self.settings = Settings(store="simulated", drain=DRAIN)
        self.fault_rate, self.fault_kinds = self._storm_rate, fault_kinds
        self.witness, self.target = witness, users.Target(self.dice, witness)

    def handoff_for(self, process):
        return self.task_service and cloud_tasks.open_handoff(process, self.task_service)

    async def tick(self, engine):
        """The minute tick."""
        return await (engine.handoff.tick(engine, {}) if self.task_service else tick_and_run(engine))

    def perform(self, process, execution):
        return (call_job if is_job(execution) else self.target.answer)(process, execution)

    def in_the_app(self, work):
        """Jobs go on when the storm ends, so `_calm` does not wait for them."""
        self._app_tasks.append(asyncio.create_task(work))

    def emit(self, record):
        self.witness.expect(
            not record.exc_info, 6, f"{record.getMessage()}: {record.exc_info and record.exc_info[1]!r}"
        )

    def ask(self, work, *, faulty, intent=None):
        """A request to the API, with a key of its own."""
        return self.spawn(work, faulty=faulty, intent=intent, actor=f"key-{len(self._tasks)}")

    def later(self, seconds, intent):
        async def send():
            await asyncio.sleep(seconds)
            self.ask(intent.send, faulty=True, intent=intent)

        self._tasks.append(asyncio.create_task(send()))

    def spawn(self, work, *, faulty, intent=None, actor=None):
        process = Process(self, self.fault_rate if faulty else 0, intent, actor)

        async def live():
            answered = intent and self.witness.requests.asked(intent)
            try:
                if intent and not process.jump:
                    # Beforehand, so that its last look at the clock before a write is the one that it decided by.
                    await clock.check_clock(process.engine)
                    marks.rule_out_restore(process.engine)
                answer = await work(process.engine)
            except (Refusal, StoreUnavailable):
                return None
            if intent:
                answered(answer)
            return answer

        process.task = asyncio.create_task(live())
        self._tasks.append(process.task)
        self.processes[process.task] = process
        if "wrong clocks" in self.parts and process.fault_rate and self.dice.random() < 0.2:
            if intent or self.dice.random() < 0.5:
                process.set_clock_wrong()
            else:
                asyncio.get_running_loop().call_later(self.dice.choice((0.1, 0.3, 5)), process.set_clock_wrong)
        return process.task

    async def unfold(self):
        if self.has_queue:  # It may name the workflow for its alerts, and the other workflows name it.
            await self.ask(lambda engine: put_workflow(engine, "quick", users.WORKFLOWS["quick"]), faulty=False)
            await self.ask(queue_users.edit(self.dice, self.parts), faulty=False)
        source = queue_users if self.has_queue else users
        more = source.MORE_WORKFLOWS if "more steps" in self.parts else {}
        if "reporting jobs" in self.parts:
            more = more | owners.workflows(self.has_queue and queue_users.NAME)
        if "durable jobs" in self.parts:
            more = more | people.workflows(self.has_queue and queue_users.NAME)
        for name, definition in (source.WORKFLOWS | more).items():
            await self.ask(lambda engine, n=name, d=definition: put_workflow(engine, n, d), faulty=False)
        steady = users.Intent(
            "create", STEADY.id, {"workflow": "quick", "cron": "* * * * *", "overlap": "allow"}, END_AT
        )
        names = () if self.own_users else NAMES
        for intent in (steady, *(users.creation(self.dice, name, END_AT, self.parts) for name in names)):
            await self.ask(intent.send, faulty=False, intent=intent)
        for intent in (callers.hooking(self.dice, name) for name in NAMES if "webhooks" in self.parts):
            await self.ask(intent.send, faulty=False, intent=intent)
        damaged = Record(Key("schedules", "damaged"), 1, {"due": sortable(START, "damaged")}, "{")
        self.store.write([[Write(damaged.key, damaged, Expect.ABSENT)]])

        at_work = [each.unfold(self, END_AT) for each in self.own_users] or [self._users()]
        await asyncio.gather(self._ticks(), self._runners(), *at_work, self._queue_users(), *self._others())
        await self._calm()
        if self.has_queue:
            await self._serve_the_line()
        if "dependencies" in self.parts:
            await dependency_users.repair(self)
        await self._tick_until_all_has_ended()
        if self.parts & {"reporting jobs", "durable jobs"}:
            await self._read_the_logs()
        if "calendar" in self.parts:
            asyncio.get_running_loop().longest += 7 * 86_400
            self.fault_rate = self._storm_rate
            await calendar_week.unfold(self)
            await self._calm()
            await self._tick_until_all_has_ended()
        if "slow hours" in self.parts:
            self.fault_rate = self._storm_rate
            await slow_hours.unfold(self)
            await self._calm()
            await self._tick_until_all_has_ended()
        if self.task_service or "replicas" in self.parts:
            await self._calm()
            self.skewed = False
            await (punctuality.on_cloud_tasks if self.task_service else punctuality.on_replicas)(self)
            await self._tick_until_all_has_ended()
        self.is_over = True
        for task in self._tasks:
            if task.done() and not task.cancelled():
                task.result()
        self.witness.at_rest()
        if "clock jump" in self.parts:
            await self._calm()
            witness = self.witness
            await clock_jump.unfold(self)
            self.witness = witness

    def _others(self):
        dice, runs = self.dice, self.witness.executions.values()
        requests = {
            "webhooks": lambda: callers.of_a_webhook(dice, dice.choice(NAMES)),
            "later starts": lambda: callers.of_a_later_start(dice),
            "bulk calls": lambda: callers.in_bulk(dice, runs),
        }
        yield from (self._keep_asking(make) for part, make in requests.items() if part in self.parts)
        if "webhooks" in self.parts:
            yield self._deliveries_in_pauses()
        if "replicas" in self.parts:
            yield self._replicas()
        if "reporting jobs" in self.parts:
            yield self._job_owners(lambda: owners.interventions(dice, runs))
        if "durable jobs" in self.parts:
            yield self._job_owners(lambda: people.interventions(self))
        if self.batching_app:
            for intent in owners.burst(dice, self.parts):
                self.later(0, intent)

    async def _job_owners(self, interventions):
        while true_time() < END_AT:
            await asyncio.sleep(self.dice.uniform(0, 20 if "many cancels" in self.parts else 90))
            for intent in interventions():
                self.ask(intent.send, faulty=True, intent=intent)
                await asyncio.sleep(self.dice.choice((0.05, 0.5, 5)))

    async def _read_the_logs(self):
        """Once the last frozen job has thawed, and the last late report has arrived."""
        while self._app_tasks:
            await self._app_tasks.pop()

        async def read(engine):
            for run in self.witness.jobs.runs_with_logs():
                self.witness.jobs.check_log(run.id, (await read_log(engine, run, None))["lines"])

        await self.ask(read, faulty=False)

    async def _deliveries_in_pauses(self):
        await asyncio.sleep(self.dice.uniform(0, 150))
        while true_time() < END_AT - 60_000:
            name = self.dice.choice(NAMES)
            if (schedule := self.witness.values.get(Key("schedules", name))) and schedule.hook:
                for intent in callers.through_a_pause(self.dice, name, schedule.hook.secret):
                    self.ask(intent.send, faulty=True, intent=intent)
                    await asyncio.sleep(self.dice.choice((0, 0.02, 1, 8)))
            await asyncio.sleep(self.dice.uniform(60, 240))

    async def _keep_asking(self, make):
        """Some requests are sent twice at once, as by a caller that has lost patience."""
        while true_time() < END_AT:
            intent = make()
            for _ in range(self.dice.choice((1, 1, 2))):
                self.ask(intent.send, faulty=True, intent=intent)
            await asyncio.sleep(self.dice.uniform(0, 70))

    async def _replicas(self):
        while true_time() < END_AT:
            for _ in range(3):
                self.spawn(self._serve, faulty=True)
            await asyncio.sleep(self.dice.uniform(40, 160))

    async def _ticks(self):
        """Sometimes none for minutes, sometimes several at once."""
        while true_time() < END_AT:
            await asyncio.sleep(self.dice.choice((0, 0, 0.02, 7, 20, 31, 60, 60, 150)))
            if self.dice.random() < 0.7:
                self.spawn(self.tick, faulty=True)
            else:
                sound = self.spawn(self.tick, faulty=False)
                self._tasks.append(asyncio.create_task(self._undelayed(sound, true_time() - MARGIN)))

    async def _undelayed(self, sound, began):
        """Whatever else is damaged, hanging or behind, a sound tick deals with the steady schedule at once."""
        owed_before = self.witness.values[STEADY].claim
        queued = [
            each.id
            for each in self.witness.executions.values()
            if each.status == "QUEUED" and each.schedule_id == STEADY.id and each.created_at < began
        ]
        await asyncio.sleep(5)
        steady = self.witness.values[STEADY]
        # Another tick may have won it and then died, which costs a lease, or have a start to retry.
        handled = owed_before or steady.claim or steady.next_at is None or steady.next_at > began
        self.witness.expect(handled, 5, "the steady schedule was held up")
        if self.task_service:  # Its runs are left to tasks, which may be lost.
            return
        queued += [
            each
            for each, writer in self.witness.creators.items()
            if writer.task is sound and each.startswith("steady:")
        ]
        late = [each for each in queued if self.witness.executions[each].status == "QUEUED"]
        is_full = fill_the_permits(self.processes[sound].steps_under_way, capacity.URL_PERMITS)
        self.witness.expect(not late or is_full, 5, f"{late} found no slot")

    async def _runners(self):
        while not self.task_service and true_time() < END_AT:
            await asyncio.sleep(self.dice.uniform(0, 15 if "frequent runners" in self.parts else 80))
            self.spawn(self._serve if self.dice.random() < 0.15 else run_due, faulty=True)

    async def _serve(self, engine):
        """The loop of `tickwork serve`, for a while."""
        async with working(engine):
            await asyncio.sleep(self.dice.uniform(0, 40))

    async def _users(self):
        while true_time() < END_AT:
            # Often just around a due time, where the races are.
            to_next_time = 20 - true_time() / 1000 % 20 + self.dice.uniform(-0.05, 0.1)
            await asyncio.sleep(self.dice.choice((0, to_next_time, self.dice.uniform(0, 60))))
            intent = users.random_intent(self.dice, NAMES, END_AT, self.witness.executions.values(), self.parts)
            self.ask(intent.send, faulty=True, intent=intent)
            if intent.kind == "backfill" and self.dice.random() < 0.7:
                await asyncio.sleep(self.dice.uniform(0, 0.08))
                longer = replace(intent, body=intent.body | {"to": format_time(true_time() - 5000)})
                self.ask(longer.send, faulty=True, intent=longer)

    async def _queue_users(self):
        while self.has_queue and true_time() < END_AT:
            self.ask(queue_users.random_request(self.dice, self.parts), faulty=True)
            await asyncio.sleep(self.dice.uniform(0, 60))

    async def _serve_the_line(self):
        """Two sound servers work off what waits, and a few more runs, while the witness looks for an idle slot."""
        await asyncio.sleep(90)  # Until the slots of the dead have run out, and count no more against the rate.
        await self.ask(queue_users.resume, faulty=False)
        await self.ask((group_users if "groups" in self.parts else queue_users).burst(self.dice), faulty=False)
        since, queue = true_time(), self.witness.queue

        async def serve(engine):
            async with working(engine, ticks=False):
                await watching
                # So that no attempt is cut off, which would keep its slot.
                while any(each.lease for each in self.witness.executions.values()) and not self.witness.broken:
                    await asyncio.sleep(1)

        async def watch():
            while not self.witness.broken and (queue.line or true_time() < since + 5000):
                await asyncio.sleep(1)
                queue.look_for_idleness(since)

        watching = asyncio.create_task(watch())
        with mock.patch.object(capacity, "URL_PERMITS", 512):  # A full process would be a reason to wait.
            await asyncio.gather(*(self.spawn(serve, faulty=False) for _ in range(2)))

    async def _calm(self):
        """Nothing but the store is left of the processes that came before."""
        self.fault_rate = 0
        await asyncio.wait(self._tasks)
        await asyncio.sleep(45)  # For writes that are still on their way.

    async def _tick_until_all_has_ended(self):
        for _ in range(300):
            await self.spawn(self.tick, faulty=False)
            values = (each for each in self.witness.values.values() if each and not isinstance(each, Exception))
            if (due := min(filter(None, map(_work_due, values)), default=None)) is None:
                break
            # An event or an answer to a review may make a run due long before its timeout.
            longest = 60_000 if any(each.is_live and each.detours for each in self.witness.executions.values()) else due
            await asyncio.sleep(min(max(due - true_time(), 0), longest) / 1000 + 10)
        live = [each.id for each in self.witness.executions.values() if each.is_live]
        self.witness.expect(not live, 3, f"{live} never ended")

    async def start_over_network(self, engine, starts):
        """The api function, in a process of its own that can die or stall apart from the tick's."""

        def serve():
            requests = [start.request() for start in starts]
            return self.spawn(
                lambda api: start_each(api, [parse_start(api, each) for each in requests]),
                faulty=engine.store.fault_rate > 0,
            )

        try:
            served = await engine.store.call(serve, lambda: None)
        except StoreUnavailable:
            served = None
        if served and (await asyncio.wait([served], timeout=20))[0] and not served.cancelled():
            return served.result()
        return [remote_start.StartFailed("no answer")] * len(starts)
