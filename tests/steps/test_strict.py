"""A failed command fails a script's attempt, unless the script handles it."""

import pytest

from tests.steps.test_script import run
from tests.support.one_store import on_each_store
from tests.support.world import World

CURSOR = '"$INPUTS/Cursor"'


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("false", 1),
        ("#!/bin/bash\n\n# Load it.\nfalse", 4),
        ("false | cat", 1),
        ("x=$(false)", 1),
        ("x=$(false; echo later)", 1),
        ("x=$(exit 1)", 1),
        ("export X=$(false)", 1),
        ('echo "$(false)"', 1),
        ("for each in $(false); do :; done", 1),
        ("while read -r each; do :; done < <(false)", 1),
        ("echo a | while read -r each; do\n  false\n  true\ndone", 2),
        ("load() {\n  false\n  true\n}\nload", 2),
        ("(\n  false\n  true\n)", 2),
        ("true && false", 1),
        ("printf 'true\\ntrue\\ntrue\\nfalse\\ntrue' > lib.sh\n. ./lib.sh", 2),
        ("set -eu\nfalse", 2),
        ("set -x\nfalse", 2),
        ("trap 'exit 0' EXIT\nfalse", 2),
        ("false >/dev/null 2>&1", 1),
        ("exec >/dev/null 2>&1\nfalse", 2),
        (f'false "?after=$(cat {CURSOR} 2>/dev/null)"', 1),
        (f'x=$(false "?after=$(cat {CURSOR} 2>/dev/null)")', 1),
        (f'false "$(cat {CURSOR} 2>/dev/null | cat)" | cat', 1),
        ("false | cat 2>/dev/null", 1),
        ("true 2>/dev/null | false | cat", 1),
        ("false 'a 2> /dev/null'", 1),
        ("false # 2>/dev/null", 1),
        ("false 2>/dev/null; false", 1),
    ],
)
async def test_a_failed_command_ends_the_attempt_and_the_error_names_its_line(script, line):
    result = await run(f"{script}\necho loaded")
    assert result.error.startswith(f"Exit code 1 on line {line}")
    assert (result.exit_code, result.retryable) == (1, True)
    assert "loaded" not in (result.excerpt or "")


@pytest.mark.parametrize(
    "script",
    [
        "false || true",
        "if false; then :; fi",
        "while false; do :; done",
        "! true",
        "[ -f absent ] && cat absent",
        "x=$(false) || x=0",
        "if x=$(false; true); then :; fi",
        "load() { false; true; }\nload || exit",
        "diff <(false) <(echo) >/dev/null || true",
        f"after=$(cat {CURSOR} 2>/dev/null)",
        f'after="$(cat {CURSOR} 2> /dev/null)"',
        f"after=`cat {CURSOR} 2>/dev/null`",
        f"export AFTER=$(cat {CURSOR} 2>/dev/null)",
        f': "?after=$(cat {CURSOR} 2>/dev/null)"',
        f"after=$(cat {CURSOR} 2>/dev/null | tr -d '|')",
        f'# It\'s absent at first.\nafter="$(cat {CURSOR} 2>/dev/null \\\n  | cat)"',
        f"cat {CURSOR} 2>/dev/null |\n  sed '\n    s/a/b/\n  '",
        f"echo '|' | cat {CURSOR} 2>/dev/null | cat",
        f"cat {CURSOR} 2>/dev/null | while read -r each; do\n  :\ndone",
        f"load() {{ cat {CURSOR} 2>/dev/null; }}\nload",
        "rm absent 2>/dev/null",
        "rm absent 2>/dev/null >log",
        "cat absent <<END 2>/dev/null\ntext\nEND",
        "{ false; false; } 2>/dev/null",
        "(false 2>/dev/null)",
        "set -u\nfalse 2>/dev/null",
        "false word 2>/dev/null\n[[ $?$_ == 1word ]]",
        "yes | head -1 >/dev/null",
        "trap - ERR\nfalse",
    ],
)
async def test_a_failure_that_the_script_handles_or_expects_does_not_end_it(script):
    result = await run(f"{script}\necho loaded")
    assert (result.error, result.excerpt) == (None, "loaded\n")


async def test_without_strict_only_the_last_command_counts():
    assert (await run("false\necho loaded", strict=False)).error is None
    assert (await run("echo loaded\nfalse", strict=False)).error == "Exit code 1"


async def test_the_error_has_the_commands_own_code_and_words_and_the_script_cleans_up():
    result = await run("trap 'echo cleaned $?' EXIT\necho \"$(sh -c 'echo no route >&2; exit 22')\"")
    assert (result.error, result.exit_code, result.excerpt) == (
        "Exit code 22 on line 2: no route",
        22,
        "\ncleaned 22\n",
    )


@on_each_store
def test_since_stays_when_a_scripts_download_fails(store_url, receiver):
    with World(store_url, receiver, env={"TICKWORK_ALLOW_SCRIPTS": "true"}) as world:
        world.replies("/data", 500, 200)
        script = f"curl -fsS {receiver.url('/data')} > data.json\necho loaded"
        world.workflow("job", script=script, retry={"attempts": 1})
        world.schedule()
        for status, has_since in (("FAILED", False), ("COMPLETED", True)):
            world.advance("1m")
            assert world.view()["last_status"] == status
            assert bool(world.get("/v1/schedules/s/memory")["since"]) == has_since
