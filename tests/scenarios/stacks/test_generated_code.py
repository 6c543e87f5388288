"""Generated code gets its names from perf maps, jitdump and HotSpot's code cache."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from runtimes import NO_LEAK_CHECK
from symbols import tool
from unwinding import BROKEN, PROGRAMS, folded_stacks, time_in

MS = 1e6
UNNAMED = "[generated code]"
PLANT = 'echo "$CODE 40 planted" >$MAP'
# A perf map has no times, so the sampler must have read it before it changes.
PAUSE = "sh 'sleep 0.8'"


def record(ergon, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}, which 'make deps' installs")
    result = ergon("run", "-q", "-o", "run", "--stacks=997", "--", *command, env=NO_LEAK_CHECK)
    assert result.returncode == 0, result.stderr
    return result.stdout


def total_times(ergon, by="function"):
    return {row[by]: row["total"] for row in ergon.report("--by", by).rows if row["metric"] == "task-clock"}


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    program = tmp_path_factory.mktemp("jit") / "jit_stand_in"
    tool("gcc", "-O2", PROGRAMS / "jit_stand_in.c", "-o", program)
    return program


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (f"map 0 a run 0 100 {PAUSE} map 0 b run 0 100 run 1 100", ["a", "b", UNNAMED]),
        ("run 0 100 run 1 100 sh 'sleep 0.2' map 0 a map 1 b", ["a", "b"]),
        (f"sh '{PLANT}; touch -d yesterday $MAP' run 0 100 {PAUSE} map 1 b run 1 100", [UNNAMED, "b"]),
        (f"sh '{PLANT}.x; chown 12345 $MAP.x; mv $MAP.x $MAP' run 0 100", [UNNAMED]),
        ("sh 'mkfifo $MAP' run 0 100", [UNNAMED]),
        ("sh 'head -c 200000 /dev/urandom >$MAP; echo >>$MAP' map 0 a run 0 100", ["a"]),
        ("load 0 a flush run 0 100 load 0 b flush run 0 100", ["a", "b"]),
        ("load 0 a run 0 50 move 0 1 run 1 50 load 2 b run 2 100", ["a", "b"]),
    ],
    ids=["reused", "at-exit", "stale", "another-users", "pipe", "noise", "dump-reused", "dump-moved-at-exit"],
)
def test_code_has_the_name_that_it_had_when_it_ran(perf, stand_in, steps, expected):
    if "chown" in steps and os.geteuid() != 0:
        pytest.skip("needs root, to give a file to another user")
    Path(record(perf, stand_in, *shlex.split(steps)).strip()).unlink(missing_ok=True)
    times = {name: ns for name, ns in total_times(perf).items() if name in ("a", "b", "planted", UNNAMED)}
    assert times == {name: pytest.approx(100 * MS, rel=0.4) for name in expected}
    if "load" in steps:
        assert total_times(perf, "line")["a.src:7"] == times["a"]


def test_java_methods_have_their_names_and_callers_with_no_options(perf):
    tool("javac", "-J-XX:TieredStopAtLevel=1", "-d", perf.directory, PROGRAMS / "Timed.java")
    output = record(perf, "java", "-cp", ".", "Timed")
    stacks = folded_stacks(perf.binary, perf.directory / "run")
    for method, ns in (line.split("\t") for line in output.splitlines()):
        whole = time_in(stacks, rf"[^[].*;Timed\.main(;{method})+")
        assert whole == pytest.approx(int(ns), rel=0.3), method
    assert not perf.report("--by", "function").warned("java-unnamed")


@pytest.mark.parametrize("option", ["--perf-basic-prof", "--perf-prof"])
def test_javascript_functions_have_their_names_and_callers(perf, option):
    script = PROGRAMS / "timed.js"
    ns, pid = record(perf, "node", option, "--interpreted-frames-native-stack", script).split()
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    stacks = folded_stacks(perf.binary, perf.directory / "run")
    whole = {stack: time for stack, time in stacks.items() if not stack.startswith(BROKEN)}
    assert time_in(whole, r".*;\(anonymous timed.js:1\);main(;fibonacci)+") == pytest.approx(int(ns), rel=0.3)
    lines = total_times(perf, "line")
    assert max(lines.get(f"{script}:{line}", 0) for line in (2, 3)) > 0.3 * int(ns)


def test_node_with_no_map_is_told_the_options(perf):
    record(perf, "node", PROGRAMS / "timed.js")
    (warning,) = perf.report("--by", "function").warned("node-unnamed")
    assert "--perf-basic-prof" in warning["text"]
    assert total_times(perf)[UNNAMED] > 200 * MS
