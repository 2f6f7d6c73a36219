"""The source of the three functions in a benchmark: functions/main.py, with a shifted clock and a watched store."""

import dataclasses
import os
from pathlib import Path

from benchmarks.contenders.tickwork import shifted_clock, watched
from functions import main
from functions.main import api, run, tick
from tickwork.dispatch import open_dispatch

__all__ = ["api", "run", "tick"]

now = shifted_clock(int(os.environ["BENCH_DUE"]))
store = watched(main.engine.store, Path(os.environ["BENCH_FOLDER"]))
main.dispatch = open_dispatch(main.settings, now)
main.engine = dataclasses.replace(main.engine, store=store, handoff=main.dispatch, now=now, clock_check=None)
