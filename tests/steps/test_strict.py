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
        ("trap 'echo alert' ERR\nfalse", 2),
        ("trap 'echo alert' ERR\ntrap - ERR\nfalse", 3),
        ("trap '' ERR INT\nfalse", 2),
        ("set +e\nfalse\nset -e\nfalse | cat", 4),
        ('set +e\nset -euo pipefail\necho "$(false)"', 3),
        ("(set +e; false; true)\nfalse", 2),
        ("echo set +e 'set +e' # ; set +e\nfalse", 2),
        ("rm absent 2>/dev/null; while read -r each; do :; done < absent", 1),
        ("true 2>/dev/null; while read -r each; do :; done < absent", 1),
        ("x=$(ls absent 2>/dev/null || exit 1)", 1),
        ("x=$(rm absent 2>/dev/null; exit 1)", 1),
        ("x=$(true 2>/dev/null) y=$(exit 1)", 1),
        ("export A=$(cat absent 2>/dev/null)\nx=$(exit 1)", 2),
        ("export A=$(cat absent 2>/dev/null)\n(exit 1)", 2),
        ("a=$(cat absent 2>/dev/null | cat)\nb=$(false | cat)", 2),
        ("echo 2>/dev/null | while read -r each; do\n  false | cat\ndone", 2),
        ("f() { ls absent 2>/dev/null || return 1; }\nf", 2),
        ("false & true & wait", 1),
        ("false &\ntrue &\nsleep .1\nwait", 4),
        ("for each in true false; do\n  x=$(rm absent 2>/dev/null; $each || exit 1)\ndone", 2),
        ("false | cat & sleep .1 & wait", 1),
        ("job() {\n  false\n  true\n}\njob & wait", 2),
        ("job() {\n  false\n  true\n}\njob & wait $!", 5),
        ("{ false; } &\nwait $! || true\nfalse", 3),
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
        "set +e\nfalse\ncode=$?\nset -e\n[ $code = 1 ]",
        "set +o errexit\nf() { false; }\nf\nx=$(false)",
        "f() { set +eu; false; set -e; }\nf",
        "n=0\n((n++))\nlet n--\nlet n++",
        "n=0\ncount() { ((n++)); }\ncount",
        "trap 'rm absent; true' EXIT",
        "sleep 30 & p=$!\ntrap 'kill $p; wait $p' EXIT",
        "job() { false; }\njob & wait $! || true",
        "(false) & p=$!\nif ! wait $p; then :; fi",
        "{ x=$(false); } &\nwait $! || true",
        "f() { { false; } & wait $! || true; }\nf | cat",
        "sleep 30 & kill $!\nwait $! 2>/dev/null",
        "sleep 30 & kill $!\nwait",
        "false 2>/dev/null & true | cat & wait",
        "false & wait $! || true\nwait",
        "job() { false 2>/dev/null; }\njob & wait\njob & wait $!",
        f"cursor() {{ cat {CURSOR} 2>/dev/null; }}\nafter=$(cursor)\n[ $? = 1 ]",
        "f() { local a; a=$(cat absent 2>/dev/null); }\nf\nf",
        "f() { cat absent 2>/dev/null | cat; }\nf\na=$(f)\nf | cat",
        "f() { return 1; }\nf 2>/dev/null",
        "a=$(\n  cat absent 2>/dev/null |\n  cat\n)",
        "a=$(\n  true\n  if true; then cat absent 2>/dev/null | cat; fi\n)",
        "a=`cat absent 2>/dev/null | cat`",
        "(\n  true\n\n  rm absent 2>/dev/null\n\n)",
        "echo a | while read -r each; do\n  rm absent 2>/dev/null\ndone",
        "for each in 1 2; do rm absent 2>/dev/null; done",
        "for each in 1 2; do cat absent 2>/dev/null | cat; done",
        "cat 2>/dev/null absent | cat",
        "cat <<END >note\nit's here\nEND\na=$(cat absent 2>/dev/null | cat)\n: 'x'",
        "case a in\n  a|b) cat absent 2>/dev/null | cat;;\nesac",
        "f() { trap 'rm made' RETURN; touch made; trap : INT; cat made; }\nf\ntrap - RETURN",
        "true & [ $((6 & 3)) = 2 ]; ((6 & 3)); wait",
        "false & (wait); wait $! || true",
        "f() {\n  true\n  while read -r each; do\n    :\n  done < <(cat absent 2>/dev/null | cat)\n}\nf",
        "rm absent 2>'/dev/null'",
    ],
)
async def test_a_failure_that_the_script_handles_or_expects_does_not_end_it(script):
    result = await run(f"{script}\necho loaded")
    assert (result.error, result.excerpt) == (None, "loaded\n")


@pytest.mark.parametrize("command", ["(exit 3)", "x=$(sh -c 'exit 3')", ": \"$(sh -c 'exit 3')\"", "f"])
async def test_the_scripts_own_err_trap_runs_once_before_the_script_ends(command):
    result = await run(f"f() {{ sh -c 'exit 3'; }}; trap 'echo alert $?' ERR\n{command}\necho loaded")
    assert (result.exit_code, result.excerpt) == (3, "alert 3\n")


async def test_a_script_that_waits_still_fails_for_a_substitution():
    assert (await run('true & wait\necho "$(false)"')).error == "Exit code 1 on line 2"


async def test_text_that_only_looks_like_a_command_is_left_alone():
    result = await run("cat <<'END'\nset +e\nEND\necho '\nset +e' \"$(echo \"; set -e\")\" 'a & b'; wait")
    assert result.excerpt == "set +e\n\nset +e ; set -e a & b\n"


@pytest.mark.parametrize(
    "script",
    [
        "trap 'echo bye $?; exit' EXIT; exit 4",
        "trap 'echo a' EXIT; old=$(trap -p EXIT); trap 'echo b' EXIT; eval \"$old\"",
        "trap 'echo got' USR1; (sleep .5; kill -USR1 $$) & sleep 30 & wait || echo $?",
        "f() { trap 'echo returned' RETURN; true & wait; echo last; }; f",
        "set +e; trap 'echo line $LINENO' ERR\nfalse\necho after",
        'set -eu -- a; true & wait; words=(set -e); echo "$1 ${words[*]} ${x:-"a & b"}"',
        "cat <<!\na & b\n!\nwait",
    ],
)
async def test_trap_exit_set_and_wait_work_as_they_do_without_strict(script):
    result = await run(script)
    assert result.excerpt
    assert result == await run(script, strict=False)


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


def test_a_script_that_stops_its_helper_on_exit_is_not_repeated(store_url, receiver):
    with World(store_url, receiver, env={"TICKWORK_ALLOW_SCRIPTS": "true"}) as world:
        script = f"sleep 30 & p=$!\ntrap 'kill $p; wait $p' EXIT\ncurl -fsS -X POST {receiver.url('/pay')}"
        world.workflow("job", script=script)
        started = world.start()
        world.advance("10m")
        assert (world.execution(started)["status"], len(receiver.calls_to("/pay"))) == ("COMPLETED", 1)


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
