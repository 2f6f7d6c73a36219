"""The committed surface. `python -m tests.surface.snapshot` rewrites it, and prints each break that it accepts."""

import json
from pathlib import Path

from tests.surface.comparison import breaks
from tests.surface.declared import declared

SNAPSHOT = Path(__file__).with_name("snapshot.json")


def committed():
    return json.loads(SNAPSHOT.read_text())


if __name__ == "__main__":
    surface = declared()
    print("\n".join(breaks(committed(), surface)) or "Nothing breaks.")
    lines = (f"{json.dumps(name)}: {json.dumps(surface[name])}" for name in sorted(surface))
    SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
