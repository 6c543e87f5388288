"""ergon list, on the machine at hand."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ERGON = Path(os.environ.get("ERGON_BUILD", "build")).resolve() / "bin" / "ergon"
STATUSES = "works|user mode only|from getrusage|from CPU clock|unavailable|not tried"
ROW = re.compile(rf"^(\S.*?)\s+(\w+|as given) +({STATUSES})(?: \[(\d+)\])?$", re.MULTILINE)


def ergon_list(*arguments: str, before: tuple[str, ...] = (), **environment: str) -> str:
    result = subprocess.run(
        [*before, ERGON, "list", *arguments],
        env=os.environ | {"COLUMNS": "200"} | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def statuses(output: str) -> dict[str, str]:
    return {name: status for name, _, status, _ in ROW.findall(output)}


def make_tree(root: Path, files: dict[str, str]) -> str:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return str(root)


def test_events_with_a_fallback_can_always_be_counted() -> None:
    found = statuses(ergon_list())
    for name in ("task-clock", "page-faults", "context-switches"):
        assert found[name] != "unavailable"


def test_hardware_status_agrees_with_perf() -> None:
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    perf = subprocess.run(
        ["perf", "stat", "-x,", "-e", "instructions", "true"], capture_output=True, text=True
    )
    if perf.returncode:
        pytest.skip("perf does not run here")
    counted = re.search(r"^\d+,", perf.stderr, re.MULTILINE) is not None
    assert (statuses(ergon_list())["instructions"] != "unavailable") == counted


def test_every_shortfall_points_to_a_cause_that_is_printed_once() -> None:
    output = ergon_list("--all")
    notes = dict(re.findall(r"^\[(\d+)\] (.*)$", output, re.MULTILINE))
    rows = ROW.findall(output)
    assert len(rows) >= 52
    assert len(set(notes.values())) == len(notes)
    assert all(status == "works" or note in notes for _, _, status, note in rows)


def test_an_alias_that_does_not_open_is_summarised_until_asked_for(tmp_path: Path) -> None:
    pmu = "bus/event_source/devices/ghost"
    root = make_tree(tmp_path, {f"{pmu}/type": "999999", f"{pmu}/events/boo": "config=1"})
    assert re.search(r"^\(1 event\) +sysfs +unavailable", ergon_list(ERGON_SYSFS_ROOT=root), re.MULTILINE)
    assert statuses(ergon_list("--all", ERGON_SYSFS_ROOT=root))["ghost/boo/"] == "unavailable"
    assert statuses(ergon_list("ghost", ERGON_SYSFS_ROOT=root)) == {"ghost/boo/": "unavailable"}


def test_a_pattern_is_a_substring_or_a_glob_in_either_case() -> None:
    assert set(statuses(ergon_list("OR-FAULT"))) == {"minor-faults", "major-faults"}
    assert set(statuses(ergon_list("T?SK-*"))) == {"task-clock"}


def test_a_pattern_that_is_an_event_is_tried() -> None:
    assert statuses(ergon_list("software/config=1/")).keys() == {"software/config=1/"}


def test_no_match_says_so() -> None:
    assert "No event matches 'zzz\\x1b'" in ergon_list("zzz\x1b")


@pytest.mark.parametrize("columns", [40, 60, 80])
def test_the_list_fits_the_terminal(columns: int) -> None:
    output = ergon_list(COLUMNS=str(columns))
    assert "stalled-cycles-frontend" in output
    assert max(len(line) for line in output.splitlines() if " " in line) <= columns


def test_tracepoints_need_a_pattern_and_never_work_untried(tmp_path: Path) -> None:
    root = make_tree(tmp_path, {f"kernel/tracing/events/ghost/boo{n}/id": "99999999" for n in range(40)})
    assert "ghost:" not in ergon_list("--all", ERGON_SYSFS_ROOT=root)
    some = list(statuses(ergon_list("ghost:", ERGON_SYSFS_ROOT=root)).values())
    assert some == ["unavailable"] * 32 + ["not tried"] * 8
    assert set(statuses(ergon_list("--all", "ghost:", ERGON_SYSFS_ROOT=root)).values()) == {"unavailable"}


def test_a_real_tracepoint_works() -> None:
    mounted = ("unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "sh")
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount tracefs in a private namespace")
    assert statuses(ergon_list("sched:sched_switch", before=mounted)) == {"sched:sched_switch": "works"}


def test_without_privileges_scheduler_events_are_not_shown_as_working() -> None:
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs perf_event_paranoid=2")
    powerless = ("setpriv", "--bounding-set=-perfmon,-sys_admin") if os.geteuid() == 0 else ()
    if subprocess.run([*powerless, "true"], capture_output=True).returncode:
        pytest.skip("cannot drop capabilities")
    output = ergon_list(before=powerless)
    found = statuses(output)
    if found["task-clock"] != "works":
        pytest.skip("perf is refused altogether")
    assert found["page-faults"] == "user mode only"
    assert found["context-switches"] == "from getrusage"
    assert found["cpu-migrations"] == "unavailable"
    assert "perf_event_paranoid=2" in output


@pytest.mark.parametrize(("arguments", "message"), [(["a", "b"], "one pattern"), (["--alll"], "--all?")])
def test_bad_usage_exits_2(arguments: list[str], message: str) -> None:
    result = subprocess.run([ERGON, "list", *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
