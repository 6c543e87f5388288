"""Assists, process scope and phases on the real arm64 kernel's hardware counters."""

import json

import pytest
from harness import Guest, Job, build, execute

EVENT = "instructions:u"
TURNS = 100_000
WORK = 40 * 2 * 4 * TURNS


def job(name: str, **settings: str) -> Job:
    environment = {f"ERGON_{key.upper()}": value for key, value in settings.items()}
    return Job(name, ["known_work", "pooled", TURNS], environment, {"kernel.perf_user_access": 1})


JOBS = [
    job("assisted", events=EVENT),
    job("assisted-rotating", groups=f"{EVENT};cycles:u"),
    job("process-scope", events=EVENT, scope="process"),
    job("phase-events", events="cycles:u", phase_events=EVENT),
]


@pytest.mark.parametrize(
    ("name", "method"),
    [("assisted", "exact"), ("assisted-rotating", "estimated"), ("process-scope", "exact")],
)
def test_a_span_has_its_workers_instructions(guest: Guest, name: str, method: str) -> None:
    row = guest.report(name).row("job", EVENT)
    assert (row["total"], row["method"]) == (pytest.approx(WORK, rel=0.01), method)


@pytest.mark.parametrize("name", ["assisted", "phase-events"])
def test_a_phase_has_the_instructions_of_both_threads(guest: Guest, name: str) -> None:
    command = [build() / "bin/ergon", "report", guest.run_of(name), "--by", "phase", "--format", "json"]
    rows = {(row["phase"], row["unit"], row["metric"]): row for row in json.loads(execute(command))["rows"]}
    assert rows["stw", "[all]", EVENT]["total"] == pytest.approx(WORK, rel=0.02)
