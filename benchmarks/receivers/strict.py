"""A target that takes 50 ms, and answers 429 past 10 calls at once or 50 in any second. It notes each call it takes."""

import asyncio
import sys
import time
from collections import deque

import uvloop

from benchmarks.receivers.plain import Connection, main

AT_ONCE, A_SECOND, SECONDS = 10, 50, 0.05
latest = deque([0.0] * A_SECOND, maxlen=A_SECOND)


class StrictConnection(Connection):
    at_work = 0

    def job(self, body):
        now = time.time()
        if StrictConnection.at_work >= AT_ONCE or now - latest[0] < 1:
            print("429", file=sys.stderr)  # The benchmark's audit then fails, since that run needs a second attempt.
            return self.reply(status=429)
        StrictConnection.at_work += 1
        latest.append(now)
        return asyncio.get_running_loop().call_later(SECONDS, self._finish, body)

    def _finish(self, body):
        StrictConnection.at_work -= 1
        super().job(body)


if __name__ == "__main__":
    uvloop.run(main(StrictConnection))
