"""Generated code gets its names from perf maps, jitdump, the jit hook and HotSpot's code cache."""

import importlib.util
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from runtimes import NO_LEAK_CHECK
from support import SANITIZED, UNHOOKED
from symbols import tool
from unwinding import BROKEN, PROGRAMS, folded_stacks, time_in

MS = 1e6
UNNAMED = "[generated code]"
PLANT = 'echo "$CODE 40 planted" >$MAP'
# A perf map has no times, so the sampler must have read it before it changes.
PAUSE = "sh 'sleep 0.8'"
CONVOLUTIONS = """
import os, time, torch
torch.set_num_threads(1)
image, weights = torch.ones(2, 64, 32, 32), torch.ones(64, 64, 3, 3)
torch.conv2d(image, weights)
if os.fork() == 0:
    while time.process_time() < 0.4:
        torch.conv2d(image, weights)
    os._exit(0)
os.wait()
"""


def record(ergon, *command, hertz=997):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}, which 'make deps' installs")
    hooks = UNHOOKED if command[0] == "node" else []
    result = ergon("run", "-q", "-o", "run", f"--stacks={hertz}", *hooks, "--", *command, env=NO_LEAK_CHECK)
    assert result.returncode == 0, result.stderr
    return result.stdout


def total_times(ergon, by="function"):
    return {row[by]: row["total"] for row in ergon.report("--by", by).rows if row["metric"] == "task-clock"}


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    program = tmp_path_factory.mktemp("jit") / "jit_stand_in"
    tool("gcc", "-O2", PROGRAMS / "jit_stand_in.c", "-o", program, "-ldl")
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
        ("map 0 a sh 'sed -i s/$/\\\\r/ $MAP' run 0 100", ["a"]),
        ("load 0 a flush run 0 100 load 0 b flush run 0 100", ["a", "b"]),
        ("load 0 a run 0 50 move 0 1 run 1 50 load 2 b run 2 100", ["a", "b"]),
    ],
    ids=[
        "reused",
        "at-exit",
        "stale",
        "another-users",
        "pipe",
        "noise",
        "crlf",
        "dump-reused",
        "dump-moved-at-exit",
    ],
)
def test_code_has_the_name_that_it_had_when_it_ran(perf, stand_in, steps, expected):
    if "chown" in steps and os.geteuid() != 0:
        pytest.skip("needs root, to give a file to another user")
    Path(record(perf, stand_in, *shlex.split(steps)).strip()).unlink(missing_ok=True)
    times = {name: ns for name, ns in total_times(perf).items() if name in ("a", "b", "planted", UNNAMED)}
    assert times == {name: pytest.approx(100 * MS, rel=0.4) for name in expected}
    if "load" in steps:
        assert total_times(perf, "line")["a.src:7"] == times["a"]


def test_a_map_that_is_written_at_exit_names_thousands_of_addresses(perf, stand_in):
    Path(record(perf, stand_in, "sweep", "5000", "a", hertz=9973).strip()).unlink()
    times = total_times(perf)
    assert times["a"] > 50 * times.get(UNNAMED, 0)


@pytest.mark.parametrize(
    ("sampling", "steps"),
    [
        ("perf", "map 0 a map 1 b fork 3 map 1 c run 0 100 run 1 100"),
        ("perf", "load 0 a load 1 c flush fork 2 run 0 100 run 1 100"),
        ("refused", "map 0 a map 1 b fork 3 map 1 c run 0 100 run 1 100"),
    ],
    ids=["map", "dump", "polled"],
)
def test_a_forked_child_has_its_parents_names_unless_it_gives_its_own(request, stand_in, sampling, steps):
    if SANITIZED and sampling == "refused":
        pytest.skip("a sanitized hook makes a process one that is never stopped")
    ergon = request.getfixturevalue(sampling)
    for path in record(ergon, stand_in, *steps.split()).split():
        Path(path).unlink(missing_ok=True)
    assert total_times(ergon).keys() & {"a", "b", "c", UNNAMED} == {"a", "c"}


@pytest.mark.parametrize("sampling", ["perf", "refused"])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("notify 0 a run 0 200 notify 0 b run 0 200 run 1 200", ["a", "b", UNNAMED]),
        ("notify 0 a notify 1 b fork 3 run 0 200 notify 1 c run 1 200 run 1 200", ["a", "b", "c"]),
        ("notify 0 a run 0 200 load 1 b flush run 1 200", ["a", "b"]),
    ],
    ids=["reused", "forked", "beside-a-jitdump"],
)
def test_the_jit_hook_names_what_is_reported_to_it(request, stand_in, sampling, steps, expected):
    if SANITIZED and sampling == "refused":
        pytest.skip("a sanitized hook makes a process one that is never stopped")
    ergon = request.getfixturevalue(sampling)
    record(ergon, stand_in, *steps.split())
    times = {name: ns for name, ns in total_times(ergon).items() if name in ("a", "b", "c", UNNAMED)}
    assert times == {name: pytest.approx(200 * MS, rel=0.5) for name in expected}


def test_the_jit_hook_leaves_alone_a_file_that_took_its_descriptor(perf, stand_in):
    record(perf, stand_in, *shlex.split("notify 0 a reopen mine notify 1 b run 1 200"))
    assert (perf.directory / "mine").read_bytes() == b""
    assert total_times(perf)["b"] > 100 * MS


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ([], "", "libergon-jit.so"),
        (["--hooks=none"], "", ""),
        (["--no-stacks"], "", ""),
        ([], "mine", "mine"),
    ],
)
def test_the_jit_hook_is_offered_only_if_it_is_wanted(ergon, options, before, after):
    variables = {"INTEL_JIT_PROFILER64": before} if before else {}
    result = ergon("run", "-q", *options, "--", "sh", "-c", "echo $INTEL_JIT_PROFILER64", env=variables)
    assert Path(result.stdout.strip()).name == after


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="oneDNN reports its kernels only on x86-64")
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs python3-torch")
def test_onednn_kernels_have_their_names_in_a_forked_worker(perf):
    record(perf, sys.executable, "-c", CONVOLUTIONS)
    times = total_times(perf)
    named = sum(ns for name, ns in times.items() if name.lstrip("_").startswith("jit_"))
    assert named > max(100 * MS, 10 * times.get(UNNAMED, 0))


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
