"""Python's frames, on Debian's release and on conda-forge's. The scripts time themselves."""

import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from runtimes import CACHE, NO_LEAK_CHECK
from support import SOURCE

PROGRAMS = SOURCE / "tests/programs/stacks/python"
DEBIAN = Path("/usr/bin/python3")
RELEASES = ["debian", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
MS = 1_000_000

BUSY = """
from time import thread_time_ns
def busy():
    end = thread_time_ns() + 100_000_000
    while thread_time_ns() < end:
        sum(range(5000))
busy()
"""


def interpreter(release):
    path = DEBIAN if release == "debian" else CACHE / f"python-{release}/bin/python3"
    if not path.exists():
        pytest.skip(f"there is no {path}; scripts/deps.sh test installs it")
    return path


def configured(python, *names):
    script = f"import sysconfig; print(*map(sysconfig.get_config_var, {names}), sep='\\n')"
    return subprocess.check_output([python, "-c", script], text=True).splitlines()


class Profile:
    def __init__(self, ergon, *command):
        for _ in range(3):  # A loaded machine may stall the sampler for longer than a function runs.
            shutil.rmtree(ergon.directory / "run", ignore_errors=True)
            result = ergon("run", "-q", "-o", "run", "--stacks=2000", "--", *command, env=NO_LEAK_CHECK)
            assert result.returncode == 0, result.stderr
            self.report = ergon.report("--by", "function")
            self.functions = {(row["function"], row["metric"]): row for row in self.report.rows}
            if ("[lost]", "task-clock") not in self.functions:
                break
        else:
            pytest.skip("this machine is too busy: the sampler lost samples in each of three runs")
        self.printed = result.stdout
        assert ergon("export", "run", "--format", "folded", "--stacks", "-o", "folded").returncode == 0
        lines = (line.rpartition(" ") for line in (ergon.directory / "folded").read_text().splitlines())
        self.stacks = [(stack.split(";"), int(weight)) for stack, _, weight in lines]

    def row(self, function, metric="task-clock"):
        return self.functions[function, metric]

    def usual_order(self, *functions):
        """The order of these functions in most of the stacks that have the last."""
        orders = Counter()
        for stack, weight in self.stacks:
            if functions[-1] in stack:
                orders[tuple(frame for frame in stack if frame in functions)] += weight
        order, weight = orders.most_common(1)[0]
        assert weight > 0.75 * orders.total(), orders
        return order

    def assert_order(self, *functions):
        assert self.usual_order(*functions) == functions

    def assert_within_interval(self, function_or_row, truth):
        """Twice the 95% interval is 4 standard deviations."""
        row = self.row(function_or_row) if isinstance(function_or_row, str) else function_or_row
        low, high = (2 * row[end] - row["total"] for end in ("ci_low", "ci_high"))
        assert low <= truth <= high, (row, truth)


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    library = tmp_path_factory.mktemp("native") / "libnative.so"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-o", library, PROGRAMS / "native.c"], check=True)
    return library


@pytest.fixture(params=RELEASES)
def python(request):
    return interpreter(request.param)


def test_the_layout_is_that_of_the_releases_headers(python, tmp_path):
    headers, version = configured(python, "INCLUDEPY", "py_version_short")
    if not Path(headers, "Python.h").exists():
        pytest.skip(f"{python} has no headers")
    subprocess.run(
        ["cc", "-I", headers, "-xc", PROGRAMS / "layout.c.in", "-o", tmp_path / "layout"], check=True
    )
    theirs = dict(map(str.split, subprocess.check_output(tmp_path / "layout", text=True).splitlines()))
    column = int(version.split(".")[1]) - 10
    rows = re.findall(r"^LAYOUT\((\w+), (.*)\)", (SOURCE / "src/stacks/python/layout.def").read_text(), re.M)
    ours = {name: values.split(", ")[column] for name, values in rows}
    assert {name: value for name, value in ours.items() if value != "NONE"} == theirs


def test_functions_of_every_kind_have_their_time_line_and_place(perf, python, native):
    script = PROGRAMS / "known_work.py"
    profile = Profile(perf, python, "-B", script, native)
    lines = {row["line"]: row for row in perf.report("--by", "line").rows if row["metric"] == "task-clock"}
    told = [line.split("\t") for line in profile.printed.splitlines()]
    assert len(told) == 17
    for name, ns, line in told:
        if not name.endswith(" line"):
            profile.assert_within_interval(name, int(ns))
        if line != "0" and not name.startswith("made_"):
            profile.assert_within_interval(lines[f"{script}:{line}"], int(ns))

    module = "<module> (known_work.py)"
    profile.assert_order(module, "calling_c", "native_calls_back", "called_back")
    profile.assert_order(module, "awaiting", "coroutine")
    profile.assert_order(module, "in_child")
    profile.assert_order("Thread.run", "without_gil", "native_spin")
    assert profile.usual_order(module, "in_thread") == ("in_thread",)
    assert profile.usual_order(module, "recurse") == (module, *["recurse"] * 301)
    assert profile.row("waiting", "off-cpu")["total"] > 100 * MS
    assert profile.row("spin")["self"] > profile.row("spin")["total"] / 2
    assert not profile.report.warned("python-unknown", "python-unreadable")


def test_calls_that_end_before_they_are_read_keep_their_own_samples(perf, python, native):
    profile = Profile(perf, python, "-B", PROGRAMS / "brief_calls.py", native)
    pairs = Counter()
    for stack, weight in profile.stacks:
        for side in ("left", "right"):
            if f"native_{side}" in stack:
                callers = [frame for frame in stack if frame in ("left", "right")]
                pairs["right" if callers == [side] else "wrong" if callers else "absent"] += weight
    assert pairs["wrong"] < 0.03 * pairs["right"] and pairs["absent"] < 0.2 * pairs["right"], pairs
    profile.assert_within_interval("work", int(profile.printed))


@pytest.mark.parametrize("release", ["debian", "3.12", "3.13", "3.15"])
def test_the_callers_of_short_recursive_calls_have_their_totals(perf, release):
    profile = Profile(perf, interpreter(release), "-B", PROGRAMS / "visitor.py")
    told = dict(map(str.split, profile.printed.splitlines()))
    assert len(told) == 2
    for name, ns in told.items():
        assert profile.row(name)["total"] == pytest.approx(int(ns), rel=0.07), name


@pytest.mark.parametrize("release", RELEASES[3:])
def test_freeing_a_functions_locals_is_its_callers_time(perf, release):
    script = """
from time import thread_time_ns
def last():
    return thread_time_ns()
def holder():
    held = [[n] for n in range(200_000)]
    return last()
def caller():
    return -holder() + thread_time_ns()
freed = 0
while freed < 40_000_000:
    freed += caller()
print(freed)
"""
    profile = Profile(perf, interpreter(release), "-c", script)
    beside_holder = sum(ns for stack, ns in profile.stacks if "caller" in stack and "holder" not in stack)
    assert beside_holder == pytest.approx(int(profile.printed), rel=0.4)


@pytest.mark.parametrize(
    "release, module",
    [("3.12", "_xxsubinterpreters"), ("3.10", "_xxsubinterpreters"), ("3.15", "_interpreters")],
)
def test_a_subinterpreters_frames_follow_those_that_started_it(perf, release, module):
    script = f"import {module} as m\ndef starting(): m.run_string(m.create(), {BUSY!r})\nstarting()"
    profile = Profile(perf, interpreter(release), "-c", script)
    profile.assert_order("starting", "busy")
    profile.assert_within_interval("busy", 100 * MS)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_a_program_that_embeds_python_keeps_its_own_frames(perf, linking):
    directory, library, needs = configured(
        interpreter("debian"), "LIBPL", "LDLIBRARY" if linking == "shared" else "LIBRARY", "MODLIBS"
    )
    if not Path(directory, library).exists():
        pytest.skip(f"there is no {library}, which python3-dev has")
    needs = [word for word in needs.split() if linking == "static" and word.startswith("-l")]
    host = perf.directory / "host"
    command = ["cc", "-O1", "-no-pie", PROGRAMS / "embedding.c", Path(directory, library), *needs, "-lm"]
    subprocess.run([*command, "-Wl,-S", "-o", host], check=True)
    profile = Profile(perf, host, BUSY)
    order = ("main", "host_runs_script", "<module> (<string>)", "busy")
    assert profile.usual_order("_PyEval_EvalFrameDefault", "PyRun_SimpleStringFlags", *order) == order
    profile.assert_within_interval("busy", 100 * MS)


def test_an_ordinary_user_gets_pythons_frames(unprivileged):
    Profile(unprivileged, interpreter("debian"), "-c", BUSY).assert_within_interval("busy", 100 * MS)


def test_a_process_that_forbids_reading_has_native_frames_and_a_warning(unprivileged):
    script = f"import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE\n{BUSY * 3}"
    profile = Profile(unprivileged, interpreter("debian"), "-c", script)
    assert len(profile.report.warned("python-unreadable")) == 1
    assert ("busy", "task-clock") not in profile.functions


def test_a_release_that_is_not_known_has_native_frames_and_one_warning(perf):
    python = Path(shutil.copy(interpreter("debian"), perf.directory / "python3.99"))
    dump = subprocess.check_output(["objdump", "-TF", python], text=True)
    address = int(re.search(r"^(\w+) .* Py_Version$", dump, re.M)[1], 16)
    place = subprocess.check_output(
        ["objdump", "-sF", f"--start-address={address}", f"--stop-address={address + 4}", python], text=True
    )
    with python.open("r+b") as file:
        file.seek(int(re.search(r"file offset: (\w+)", place)[1], 16))
        file.write(struct.pack("I", 0x036300F0))
    profile = Profile(perf, "sh", "-c", '"$0" -c "$1"; "$0" -c "$1"', python, BUSY)
    assert len(profile.report.warned("python-unknown", version="3.99")) == 1
    assert ("busy", "task-clock") not in profile.functions
    assert profile.row("_PyEval_EvalFrameDefault")["total"] > 100 * MS


def test_modules_of_one_name_are_told_apart(perf):
    for package in ("first", "second"):
        (perf.directory / package).mkdir()
        (perf.directory / package / "__init__.py").write_text(BUSY)
    profile = Profile(perf, interpreter("debian"), "-B", "-c", "import first, second")
    for package in ("first", "second"):
        profile.assert_within_interval(f"<module> ({package}/__init__.py)", 100 * MS)


def test_a_greenlet_has_its_callers(perf):
    python = interpreter("debian")
    if subprocess.run([python, "-c", "import greenlet"], capture_output=True).returncode:
        pytest.skip("there is no python3-greenlet")
    script = f"""
from greenlet import greenlet
def green(): exec({BUSY!r}, {{}})
def outer(): green()
greenlet(outer).switch()
"""
    Profile(perf, python, "-c", script).assert_order("outer", "green", "busy")


@pytest.mark.parametrize("release", ["debian", "3.15"])
def test_a_broken_native_stack_has_all_its_python_frames(perf, release, native):
    script = (
        f"import ctypes\ndef inner(): ctypes.CDLL({str(native)!r}).native_hides_callers()\n"
        "def outer(): sorted([0], key=lambda _: inner())\nouter()"
    )
    profile = Profile(perf, interpreter(release), "-c", script)
    profile.assert_order("<module> (<string>)", "outer", "outer.<locals>.<lambda>", "inner", "native_spin")


def test_code_that_is_made_for_ever_leaves_room_for_the_programs_own(perf):
    script = f"""
for i in range(2000):
    name = f"made_{{i}}_" + "𠀀" * 1000
    exec(compile("for _ in range(20000): pass", f"<{{name}}>", "exec").replace(co_qualname=name))
exec(compile({BUSY!r}, "own.py", "exec"))
"""
    profile = Profile(perf, interpreter("debian"), "-c", script)
    assert profile.row("[too many Python functions]")["total"] > 0
    profile.assert_within_interval("busy", 100 * MS)
