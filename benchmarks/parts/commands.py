"""Commands and the client, with many schedules or runs."""

from statistics import median

from benchmarks import applying, starting
from benchmarks.parts.verdicts import ROUNDS, spread, verdict

EARLIER_APPLY_SECONDS, EARLIER_STARTS_A_SECOND = 11.9, 300
"""What commit 81e530e gave on the hardware that docs/performance.md describes."""
EARLIER_EXPORT_SECONDS, EARLIER_IMPORT_SECONDS = 3.9, 9.0
"""The CPU time that it took, in a single run on a slower host."""


def exported_and_imported():
    exports = [applying.measure_export(applying.EXPORT_COUNT) for _ in range(ROUNDS)]
    _timed(f"export of {applying.EXPORT_COUNT:,} schedules", exports, EARLIER_EXPORT_SECONDS / 3)
    imports = [applying.measure_import(applying.IMPORT_COUNT) for _ in range(ROUNDS)]
    _timed(f"import of {applying.IMPORT_COUNT:,} crontab lines", imports, EARLIER_IMPORT_SECONDS / 3)


def applied():
    new, unchanged = zip(*(applying.measure(applying.COUNT) for _ in range(ROUNDS)), strict=True)
    _timed(f"apply of {applying.COUNT:,} new schedules", new, EARLIER_APPLY_SECONDS / 3)
    _timed(f"apply of {applying.COUNT:,} unchanged schedules", unchanged, 3)


def started():
    def rate_of(measure):
        return median(measure().per_second for _ in range(ROUNDS))

    rate, least = rate_of(starting.one_by_one), 3 * EARLIER_STARTS_A_SECOND
    verdict("Job.start in a loop", f"{rate:,.0f} a second", least, rate >= least)
    print(f"        Job.start_many: {rate_of(starting.in_batches):,.0f} a second", flush=True)


def _timed(what, runs, most):
    times, cpu = [run.seconds for run in runs], median(run.command_cpu for run in runs)
    verdict(what, f"{spread(times)}, with {cpu:.1f} s of the command's CPU time", f"{most:.2g}", median(times) <= most)
