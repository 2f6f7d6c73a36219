"""One attempt of a reporting job, as an app would run it. It outlives its request and the runner that sent it."""

import asyncio
import contextlib

from tests.simulation.jobs.reports import REPORT_SECONDS, post
from tests.simulation.machine import true_time
from tickwork.common.job_protocol import COMPLETED
from tickwork.timing import format_time

MISHAPS = ("job frozen", "job killed", "job out of reach")
PAGE_SECONDS = (0, 1, 4, 8, 15, 30)
ENDLESS_PAGE_SECONDS = 130
"""Three of these outlast a timeout and the five minutes that follow it."""
PAGES = 3


class Stopped(Exception):
    pass


class Job:
    def __init__(self, history, attempt, checkpoint):
        self._history, self._dice, self._attempt, self._checkpoint = history, history.dice, attempt, checkpoint
        self.answer = asyncio.Future()
        """Its final report, or None if its process was killed."""
        self._is_stormy = bool(history.fault_rate)
        self._is_endless = self._is_stormy and self._dice.random() < 0.03
        self._obeys = not self._is_endless and self._dice.random() < 0.7
        self._stop, self._sequence, self._lines = None, 0, []
        self._unanswered, self._one_at_a_time = None, asyncio.Lock()
        self._frozen_until = self._out_of_reach_until = 0

    async def run(self):
        self._history.witness.jobs.began(self._attempt, self._checkpoint)
        heartbeats, killed_after = asyncio.create_task(self._heartbeats()), self._plan_a_mishap()
        outcome = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(killed_after):
                outcome = await self._outcome()
        heartbeats.cancel()
        self._history.witness.jobs.ended(self._attempt, outcome)
        final = outcome and self._next_report(outcome=outcome)
        self.answer.set_result(final)
        if final and true_time() - self._attempt.began_at >= REPORT_SECONDS * 1000:  # Its request may be gone.
            for _ in range(4):
                if await self._post(final):
                    break
                await asyncio.sleep(REPORT_SECONDS)

    async def _work(self):
        """The job's function."""
        for page in range(self._checkpoint["page"] if self._checkpoint else 0, PAGES):
            seconds = self._dice.choice(PAGE_SECONDS if self._is_stormy else PAGE_SECONDS[:3])
            await self._sleep(ENDLESS_PAGE_SECONDS if self._is_endless else seconds)
            self._log(f"page {page}")
            if self._dice.random() < 0.3:
                await self._save({"page": page + 1, "by": self._attempt.name})
            if self._stop and self._obeys:
                raise Stopped

    async def _outcome(self):
        tag = f"attempt {self._attempt.number}"
        try:
            await self._work()
        except Stopped:
            return {"status": "stopped", "error": tag}
        if self._dice.random() < 0.25:
            return {"status": self._dice.choice(("error", "error", "failed")), "error": tag}
        return {"status": "completed", "output": {COMPLETED: "job", "Cursor": self._attempt.run_id, "by": tag}}

    def _log(self, text):
        self._attempt.lines.append(message := f"{self._attempt.name}: {text}")
        self._lines.append({"at": format_time(true_time()), "level": "info", "message": message})

    async def _save(self, value):
        async with self._one_at_a_time:
            await self._until_answered()
            self._attempt.saves.append(value)
            self._unanswered = self._next_report(checkpoint=value)
            await self._until_answered()

    async def _until_answered(self):
        while self._unanswered and not await self._send():
            await self._sleep(REPORT_SECONDS / 2)

    async def _heartbeats(self):
        while self._stop != "replaced":
            await self._sleep(REPORT_SECONDS)
            async with self._one_at_a_time:
                self._unanswered = self._unanswered or self._next_report()
                await self._send()

    def _next_report(self, **more):
        self._sequence += 1
        lines, self._lines = self._lines, []
        return {"sequence": self._sequence, "logs": lines, **more}

    async def _send(self):
        """A report is sent again, unchanged, until it is answered."""
        if answer := await self._post(self._unanswered):
            self._stop, self._unanswered = answer["stop"] or self._stop, None
        return answer

    async def _post(self, report):
        """The answer, or None if none comes in time."""
        if true_time() < self._out_of_reach_until:
            return None
        return await post(self._history, self._attempt, report)

    def _plan_a_mishap(self):
        """Returns after how many seconds the job is killed, or None."""
        spared = 0 if "silent jobs" in self._history.parts else 0.7
        if not self._is_stormy or self._dice.random() < spared:
            return None
        mishap, after, lasts = self._dice.choice(MISHAPS), self._dice.uniform(0, 25), self._dice.choice((25, 70, 170))

        def strike():
            self._history.faults[mishap] += self._attempt.ended_at is None
            if mishap == "job frozen":
                self._frozen_until = true_time() + lasts * 1000
            elif mishap == "job out of reach":
                self._out_of_reach_until = true_time() + lasts * 1000

        asyncio.get_running_loop().call_later(after, strike)
        return after + 0.001 if mishap == "job killed" else None

    async def _sleep(self, seconds):
        await asyncio.sleep(seconds)
        await asyncio.sleep(max(self._frozen_until - true_time(), 0) / 1000)
