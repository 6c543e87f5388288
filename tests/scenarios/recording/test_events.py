"""ergon run, given events that are misspelt or that the machine lacks."""

import csv
import os
import subprocess
from pathlib import Path

import pytest

ERGON = Path(os.environ.get("ERGON_BUILD", "build")).resolve() / "bin" / "ergon"

# A real PMU of some Arm servers, with an instance number that none of them has.
LACKING = "arm_dsu_999/cycles/"


def ergon(directory: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([ERGON, *arguments], cwd=directory, capture_output=True, text=True, timeout=60)


def run(directory: Path, *options: str) -> subprocess.CompletedProcess[str]:
    return ergon(directory, "run", "-o", "run", *options, "--", "touch", "started")


def totals(directory: Path) -> dict[str, dict[str, str]]:
    rows = csv.DictReader(ergon(directory, "report", "run", "--format", "csv").stdout.splitlines())
    return {row["metric"]: row for row in rows if row["unit"] == "[all]"}


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ("task-clock,cycels", "did you mean 'cycles'?"),
        ("page_faults:u", "did you mean 'page-faults'?"),
        ("", "empty"),
        ("cs,,faults", "entry 2"),
        ("cycles:z", "'z' is not a modifier"),
        ("{cycles,instructions", "brace is not closed"),
        ("cpu/event=0x3c", "closing slash"),
        ("mem:0x1000/3", "length"),
        ("\x1b[2J", "\\x1b"),
    ],
)
def test_a_wrong_list_stops_before_the_command_starts(tmp_path: Path, events: str, message: str) -> None:
    result = run(tmp_path, "-e", events)
    assert (result.returncode, result.stdout) == (125, "")
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_lacking_event_warns_once_and_is_unavailable(tmp_path: Path) -> None:
    result = run(tmp_path, "-e", f"{LACKING},page-faults")
    assert result.returncode == 0
    assert (tmp_path / "started").exists()
    assert result.stderr.count(f"cannot count {LACKING}: this machine has no arm_dsu_999 PMU") == 1
    rows = totals(tmp_path)
    assert (rows[LACKING]["method"], rows[LACKING]["total"]) == ("unavailable", "")
    assert int(rows["page-faults"]["total"]) > 0


def test_strict_stops_for_a_lacking_event(tmp_path: Path) -> None:
    result = run(tmp_path, "--strict", "-e", LACKING)
    assert result.returncode == 125
    assert LACKING in result.stderr
    assert not (tmp_path / "started").exists()


def test_events_are_reported_as_spelt_or_labelled(tmp_path: Path) -> None:
    assert run(tmp_path, "-e", "time, pagefaults ,software/config=2,name=mine/").returncode == 0
    rows = totals(tmp_path)
    assert rows.keys() == {"time", "pagefaults", "mine", "wall"}
    assert rows["pagefaults"]["total"] == rows["mine"]["total"] != ""


def test_the_default_events_can_all_be_counted(tmp_path: Path) -> None:
    assert run(tmp_path, "--strict").returncode == 0
    rows = totals(tmp_path)
    assert {"task-clock", "page-faults", "context-switches"} <= rows.keys()
    assert all(row["method"] != "unavailable" for row in rows.values())
