"""What single operations cost."""

from statistics import median

from benchmarks.measures import calendars, counts, metrics
from benchmarks.measures.cold_start import EMPTY, FUNCTIONS, cold_slack_delivery, cold_start, create_slack_hook
from benchmarks.parts.stores import new_project
from benchmarks.parts.verdicts import in_turns, no_worse, spread, verdict
from tickwork.testing.emulator import firestore_emulator


def from_cold():
    with firestore_emulator():
        contenders = {source: lambda source=source: cold_start(source, new_project()) for source in (FUNCTIONS, EMPTY)}
        in_turns(contenders, 5)  # Python caches its bytecode, and Java warms up.
        ours, empty = map(median, in_turns(contenders, 31).values())
    figures = f"{ours:.2f} s against {empty:.2f} s, {ours / empty:.2f} times"
    verdict("a cold tick against an empty function", figures, 1.3, ours / empty <= 1.3)
    no_worse("the cold start", ours / empty, 1.26, "times")


def slack_from_cold(rounds=15):
    with firestore_emulator():
        store = new_project()
        create_slack_hook(store)  # Python also caches its bytecode, and Java warms up.
        times = [cold_slack_delivery(store) for _ in range(rounds)]
    verdict("a cold api function's answer to Slack", spread(times), "each under Slack's 3 s", max(times) < 3)


def counted():
    few, many = counts.idle(10), counts.idle(100_000)
    for what, little, much in zip(("an idle tick", "a page of the list"), few, many, strict=True):
        verdict(f"reads of {what} among 100,000 schedules", much[0], f"{little[0]}, as among 10", much[0] <= little[0])
    reads, writes = counts.plain_fire()
    verdict("a plain fire", f"{writes} writes and {reads} reads", "4 and 3", writes <= 4 and reads <= 3)


def measured():
    for name, (added, (low, high)) in metrics.added_percent().items():
        figures = f"{added:.1f}% more CPU time (the middle half of rounds: {low:.1f} to {high:.1f})"
        if name == "traces":
            print(f"        a burst with every run's trace sent: {figures}", flush=True)
        else:
            verdict(f"a burst with {name}", figures, "5%", added < 5)


def on_calendars():
    for name, fields in calendars.TIMINGS.items():
        taken = calendars.next_time(fields)
        verdict(f"the next time of {name}", f"{taken:.2f} ms", "1", taken < 1)
    rate = calendars.edit(100_000)
    verdict("a calendar's edit over 100,000 schedules", f"{rate:,.0f} a second", "500", rate >= 500)
