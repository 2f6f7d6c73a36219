from pathlib import Path

import tickwork
from benchmarks.profiling import PARTS


def test_each_part_of_a_profile_names_files_that_exist():
    files = [file.as_posix() for file in Path(tickwork.__file__).parent.rglob("*.py")]
    patterns = {pattern for patterns in PARTS.values() for pattern in patterns}
    assert {pattern for pattern in patterns if not any(pattern in file for file in files)} == {"aiohttp/"}
