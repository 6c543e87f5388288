"""The Python package, as pip installs it with no network."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from forge import MS, Run, fields
from support import BUILD, Ergon
from warning_codes import find_warnings

from bindings import (
    BINDINGS,
    PROGRAMS,
    TOUCH,
    assert_toured,
    assert_work,
    record,
    require,
    succeed,
    unsanitized,
)

pytestmark = unsanitized

# Another version of Python can run the programs.
PYTHON = os.environ.get("BINDINGS_PYTHON", sys.executable)
CASES = [PYTHON, "-Werror", PROGRAMS / "cases.py"]
SUSPENSIONS = [PYTHON, "-Werror", PROGRAMS / "suspensions.py"]
EXAMPLES = BINDINGS / "python/examples"
STANDALONE = {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_EVENTS": "page-faults"}
AWKWARD_NAMES = ["NA", "123", "nan", "null", "True", "1e3", "=1+1", 'a,"b"', "größe"]


def holds(expression):
    program = f"import importlib.util, os, sys, sysconfig; sys.exit(not ({expression}))"
    return subprocess.run([PYTHON, "-c", program]).returncode == 0


def require_modules(*modules):
    for module in modules:
        if not holds(f"importlib.util.find_spec({module!r})"):
            pytest.skip(f"{PYTHON} has no {module}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    require_modules("pip", "setuptools", "wheel")
    if not holds("os.path.exists(sysconfig.get_path('include') + '/Python.h')"):
        pytest.skip(f"{PYTHON} has no Python.h")
    place = tmp_path_factory.mktemp("python")
    # pip builds in the source folder.
    shutil.copytree(
        BINDINGS / "python", place / "source", ignore=shutil.ignore_patterns("build", "*.egg-info")
    )
    command = [PYTHON, "-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    result = Ergon(place).execute(*command, "--target", "site", "./source", env={"CFLAGS": "-O0"})
    assert result.returncode == 0, result.stdout + result.stderr
    return place / "site"


@pytest.fixture
def ergon(tmp_path, site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("TOUCH_LIBRARY", str(TOUCH / "libtouch.so"))
    monkeypatch.setenv("PATH", f"{BUILD}/bin", prepend=":")
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    return Ergon(tmp_path)


def evaluate(ergon, statements):
    """Returns the `result` of the statements, which have ergon.report's names."""
    program = f"import json\nfrom ergon.report import *\n{statements}\nprint(json.dumps(result))"
    return json.loads(succeed(ergon, PYTHON, "-c", program))


def test_ergon_run_tells_it_where_the_library_is(ergon):
    record(ergon, "env", "PATH=/absent", *CASES, "tour")
    assert_toured(ergon)


def test_without_hooks_it_finds_the_library_beside_the_command(ergon):
    record(ergon, *CASES, "tour", options=["--hooks", "none"])
    assert_toured(ergon)


@pytest.mark.parametrize("variable", ["ERGON_LIBRARY", "LD_LIBRARY_PATH"])
def test_under_the_variable_it_finds_the_library(ergon, variable):
    ways = {"ERGON_LIBRARY": "lib/libergon.so.0", "LD_LIBRARY_PATH": "lib"}
    succeed(ergon, *CASES, "tour", env=STANDALONE | {"PATH": ""} | {variable: BUILD / ways[variable]})
    assert_toured(ergon)


def test_unasked_it_loads_nothing(ergon):
    succeed(ergon, *CASES, "idle")
    assert list(ergon.directory.iterdir()) == []


@pytest.mark.parametrize("library", ["/absent/libergon.so.0", "libm.so.6"])
def test_without_the_library_the_program_runs_with_one_warning(ergon, library):
    result = ergon.execute(*CASES, "idle", env=STANDALONE | {"ERGON_LIBRARY": library})
    assert result.returncode == 0, result.stderr
    [warning] = result.stderr.splitlines()
    assert "not recording Python spans" in warning and library in warning and "ERGON_LIBRARY" in warning


def test_threads_share_and_nest_one_span_object(ergon):
    record(ergon, *CASES, "threads")
    assert_work(ergon, {"shared": (4, 0), "shared;shared": (4, 1000)})


def test_a_generator_is_not_charged_for_its_consumer(ergon):
    record(ergon, *CASES, "generators")
    # Each of the two is resumed a fourth time, to find that it has ended.
    assert_work(ergon, {"produce": (8, 0), "produce;page": (6, 600), "consume": (3, 1200)})


def test_tasks_that_interleave_are_charged_for_their_own_work(ergon):
    record(ergon, *CASES, "tasks")
    expected = {
        "small": (2, 0),
        "small;step": (6, 600),
        "small;child": (2, 200),
        "large": (1, 0),
        "large;step": (3, 900),
        "large;child": (1, 100),
        "stream": (3, 300),
        "block": (1, None),
    }
    assert_work(ergon, expected)


def test_a_span_around_an_await_has_its_own_tasks_time(ergon):
    record(ergon, *SUSPENSIONS, "sleeps")
    report = ergon.report("--by", "path")
    assert (report.calls, report.warnings) == ({"quick": 1, "slow": 1, "stream": 2}, [])
    quick, slow, stream = (report[unit, "time"]["total"] / 1e9 for unit in ("quick", "slow", "stream"))
    assert 0.05 <= quick < 0.5 <= slow and 0.02 <= stream < 0.5


def test_a_span_around_an_await_has_its_own_tasks_counts(ergon):
    record(ergon, *SUSPENSIONS, "awaits")
    expected = {
        "outer": (1, 200),
        "outer;inner": (1, 400),
        "outer;inner;native": (1, 300),
        "outer;no await": (1, 100),
        "shared": (2, 600),
        "offloads": (1, 500),
        "assisted": (1, 200),
        "awaitable": (1, 200),
    }
    deep = {";".join(["deep"] * depth): (1, 200 if depth == 70 else 0) for depth in range(1, 71)}
    assert_work(ergon, expected | deep)
    report = ergon.report()
    assert 1000 <= report["outer", "page-faults"]["total"] < 1100
    assert 200 <= report["deep", "page-faults"]["total"] < 300
    assert report["no await", "time"]["self"] == report["no await", "time"]["total"]


def test_a_span_that_a_wrapper_enters_covers_the_wrappers_block(ergon):
    record(ergon, *SUSPENSIONS, "wrappers")
    expected = dict.fromkeys(["manager", "delegated", "class"], (1, 200)) | {
        "async": (1, 400),
        "stack": (1, 0),
        "stack;stacked": (1, 400),
        "synchronous": (1, 100),
        "in generator": (2, 100),
    }
    assert_work(ergon, expected)
    assert ergon.report()["synchronous", "time"]["self"] > 0


def test_a_span_around_a_yield_leaves_the_consumer_out(ergon):
    record(ergon, *SUSPENSIONS, "yields")
    expected = {
        "looped": (100, 198),
        "zipped": (200, 396),
        "consumer": (1, 500),
        "consumer;delegates": (100, 0),
        "consumer;delegates;delegate": (100, 198),
        "moved": (100, 198),
        "stream": (6, 800),
    }
    assert_work(ergon, expected)


def test_a_task_that_is_cancelled_or_dropped_is_charged_for_its_clean_up(ergon):
    record(ergon, *SUSPENSIONS, "interruptions")
    expected = {
        "cancelled": (1, 300),
        "cancelled;inner": (1, 200),
        "broken off": (2, 200),
        "dropped coroutine": (2, 200),
        "dropped generator": (2, 100),
        "dropped stream": (2, 100),
    }
    assert_work(ergon, expected)


def test_greenlets_are_charged_for_their_own_work(ergon):
    require_modules("greenlet")
    record(ergon, *SUSPENSIONS, "greenlets")
    assert_work(ergon, {"main": (1, 600), "main;task": (2, 0), "main;task;turn": (4, 1200)})


def test_a_task_that_imports_ergon_gets_time_and_no_counts(ergon):
    record(ergon, *SUSPENSIONS, "late_import")
    report = ergon.report()
    assert report["late", "time"]["total"] > 1e7 and not report["late", "page-faults"]["total"]
    (warning,) = report.warned("from-program")
    assert "'late'" in warning["text"]


def test_spans_that_end_out_of_order_are_warned_of(ergon):
    record(ergon, *SUSPENSIONS, "out_of_order")
    [warning] = ergon.report().diagnostics
    assert warning["code"] == "from-program" and "span('first')" in warning["text"]


def test_decorated_functions_behave_the_same_whether_recorded_or_not(ergon):
    succeed(ergon, *CASES, "transparent")
    record(ergon, *CASES, "transparent")
    report = ergon.report()
    once = dict.fromkeys(["Shape.method", "Shape.of_class", "static", "copied", "waits", "legacy"], 1)
    assert report.calls == once | {"add": 2, "echo": 6, "stream": 6}
    assert report.warnings == []


def test_a_name_that_is_not_unicode_is_escaped(ergon):
    record(ergon, *CASES, "names", b"file\xff")
    assert ergon.report().calls == {"file\\udcff": 1}


def test_rows_are_those_of_the_report_and_need_no_pandas(ergon):
    succeed(ergon, ergon.binary, "run", "-q", "-o", "./-run", "--", *CASES, "names", *AWKWARD_NAMES)
    statements = """
import sys
sys.modules["pandas"] = None
report = load("-run", by="thread")
result = [report.rows, report.run["complete"]]
try:
    report.to_pandas()
except ImportError as error:
    result.append(str(error))
"""
    rows, complete, error = evaluate(ergon, statements)
    assert rows == ergon.report("--by", "thread", directory="./-run").rows
    assert complete and "needs pandas" in error


def test_a_report_has_the_codes_of_its_warnings(ergon):
    ergon.profile("b:a e:a e:stray")
    found = evaluate(ergon, "result = load('run').diagnostics")
    assert len(find_warnings(found, "stray-end", unit="stray", times=1)) == 1


def test_a_frame_has_a_column_for_each_dimension(ergon):
    require_modules("pandas")
    ergon.record("b:busy spin:100000 e:busy")
    statements = """
frame = load("run", by="process,function").to_pandas()
main = frame[(frame.function == "main") & (frame.unit == "busy") & (frame.metric == "task-clock")]
result = [list(frame.columns[:3]), list(main.method), bool(main.calls.isna().all())]
"""
    assert evaluate(ergon, statements) == [["process", "function", "unit"], ["sampled"], True]


def test_a_frame_has_no_calls_for_a_thread_that_only_samples_tell_of(ergon):
    require_modules("pandas")
    run = Run(ergon.directory / "run")
    process, sampler = run.process(), run.stack_sampler()
    process.entries.append((3, fields(0, 1, 0, "task-clock", "task-clock", "", 0, 0, 0, "", 0)))
    process.span("a", 50 * MS)
    sampler.take(sampler.thread(77), process.now - MS, "main", repeats=20)
    process.write()
    sampler.write()
    statements = """
frames = {by: load("run", by=by).to_pandas() for by in ("thread", "process")}
result = [sorted(set(frame[by][frame.calls.isna()])) for by, frame in frames.items()]
"""
    assert evaluate(ergon, statements) == [["77"], ["77"]]


def test_a_frame_keeps_names_as_text_and_missing_values_missing(ergon):
    require_modules("pandas")
    ergon.record("b:NA touch:100 e:NA b:123 e:123", "page-faults")
    (ergon.directory / "run").rename(ergon.directory / "counted")
    record(ergon, *CASES, "names", *AWKWARD_NAMES)
    statements = """
counted = load("counted").to_pandas().set_index(["unit", "metric"])
frame = load("run", by="rank").to_pandas()
result = {
    "faults": [counted.total[unit, "page-faults"] for unit in ("NA", "123")],
    "missing": frame[["total", "min"]].isna().values.tolist(),
    "units": list(frame.unit),
    "dtypes": frame.dtypes.astype(str).to_dict(),
    "empty": Report("rank", {"rows": []}).to_pandas().dtypes.astype(str).to_dict(),
}
"""
    result = evaluate(ergon, statements)
    rows = ergon.csv("--by", "rank")
    assert result["faults"] == [100, 0]
    assert result["missing"] == [[row["total"] is None, row["min"] is None] for row in rows]
    assert [False, True] in result["missing"]
    assert set(result["units"]) == {"[all]", "[outside]", *AWKWARD_NAMES}
    kinds = dict.fromkeys(["rank", "unit", "metric", "method"], "string") | {
        "calls": "int64",
        "measured": "int64",
    }
    assert list(result["dtypes"].items()) == [(column, kinds.get(column, "float64")) for column in rows[0]]
    assert result["empty"] == result["dtypes"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("'absent'", "absent"),
        ("command='no-ergon'", "cannot start no-ergon"),
        ("command='true'", "did not print JSON"),
    ],
)
def test_a_run_that_cannot_be_read_says_why(ergon, arguments, words):
    assert words in evaluate(
        ergon, f"try: load({arguments})\nexcept ReportError as error: result = str(error)"
    )


def test_the_examples(ergon):
    require_modules("pandas")
    counting = [ergon.binary, "run", "-q", "--", PYTHON, EXAMPLES / "word_count.py"]
    assert succeed(ergon, *counting) == "[('the', 60000)]\n"
    [run] = {path.resolve() for path in ergon.directory.glob("ergon-runs/*")}
    report = ergon.report(directory=run)
    assert report.calls == {"fetch": 3, "split": 4, "count": 3}
    table = ergon.execute(PYTHON, EXAMPLES / "summarise.py", check=True).stdout
    assert {line.split()[0] for line in table.splitlines()} >= set(report.calls)


def test_a_type_checker_sees_through_the_decorator(ergon):
    require("mypy")
    (ergon.directory / "user.py").write_text(
        "import ergon\n"
        "@ergon.span\n"
        "def bare(value: int) -> int: return value\n"
        "@ergon.span('name')\n"
        "async def named(value: int) -> int:\n"
        "    with ergon.span('name'), ergon.assist(ergon.current()): return value\n"
        "bare('text')\n"
        "named('text')\n"
        "ergon.assist(7)\n"
    )
    output = ergon.execute("mypy", "--strict", "--cache-dir=/dev/null", "user.py").stdout
    errors = [line for line in output.splitlines() if "error:" in line]
    assert [line.split(":")[1] for line in errors if "[arg-type]" in line] == ["7", "8", "9"], output
    assert all(int(line.split(":")[1]) >= 7 for line in errors), output


def test_the_packages_have_the_version_of_the_library(ergon):
    python = tomllib.loads((BINDINGS / "python/pyproject.toml").read_text())["project"]
    rust = tomllib.loads((BINDINGS / "rust/Cargo.toml").read_text())["package"]
    assert python["version"] == rust["version"] == ergon("--version").stdout.split()[1]
