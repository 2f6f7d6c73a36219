"""Performs the steps of due executions. Any number of runners may share a store. `runner.py` joins these parts:

1. `due_scanner` finds executions whose `due_at` has come. Those that the runner's own process writes need no scan.
2. `fair_queue` holds them in memory until a *permit* is free: a share of the process's sockets and memory.
3. `leasing` writes a *lease* on each: a token, with `due_at` moved past the step's timeout. Other runners now leave it.
4. `attempts` calls the URL or runs the script.
5. `recording` writes the result if the token is still there. A next step or a retry is just a new `due_at`.

For a step that names a queue, `queues` takes the place of 3 and 5, and keeps that queue's limits.

If a runner dies, `due_at` comes round again, and another counts the attempt as lost: a target may be called twice.
`progress` has the *changes* for 3 and 5: functions whose writes land together, and that run again if they lose a race.
"""
