"""Stack samples under the real Yama, as on Ubuntu, with perf refused or not."""

import re
from pathlib import Path

import pytest
from harness import ELFUTILS, NOBODY, SOURCE, Guest, Job, build, execute, missing
from unwinding import folded_stacks, time_in

HAZARDS = ["timed_waits", "socket_timeouts", "pipes", "sockets", "batches", "devices", "short_reads"]
HAZARDS += ["ignored_signals", "signals", "job_control"]


def job(name: str, paranoid: int, scope: int, *command: str | int) -> Job:
    sysctls = {"kernel.perf_event_paranoid": paranoid, "kernel.yama.ptrace_scope": scope}
    return Job(name, ["sampled_command", *command], sysctls=sysctls, user=NOBODY)


JOBS = [
    job("yama-polled", 3, 1, 1000, "/bin/timed_work", "bursts", 96),
    job("yama-perf", 2, 1, 1000, "/bin/timed_work", "bursts", 32),
    job("yama-hazards", 3, 1, 2000, "/bin/hazards", 15, *HAZARDS),
    job("yama-forbids", 3, 2, 1000, "/bin/timed_work", "steady", 1),
]


def add_to_root(root: Path) -> None:
    for name in ("hazards", "timed_work"):
        source = SOURCE / f"tests/programs/polling/{name}.c"
        execute(["aarch64-linux-gnu-gcc", "-O2", "-D_GNU_SOURCE", source, "-o", root / "bin" / name])


@pytest.fixture(autouse=True)
def _elfutils() -> None:
    if not ELFUTILS.is_dir():
        missing(f"there is no elfutils at {ELFUTILS}; 'make deps' or tests/arm64/fetch.sh fetches it")


@pytest.mark.parametrize("name", ["yama-polled", "yama-perf"])
def test_work_and_waits_have_their_stacks(guest: Guest, name: str) -> None:
    times = {function: int(ns) for function, ns in re.findall(r"(\w+) (\d+)", guest.output_of(name))}
    running = folded_stacks(build() / "bin/ergon", guest.run_of(name))
    blocked = folded_stacks(build() / "bin/ergon", guest.run_of(name), "--metric", "off-cpu")
    assert time_in(running, ".*;main;.*heavy.*") == pytest.approx(times["heavy"], rel=0.25), running
    assert time_in(blocked, ".*;main;.*doze.*") == pytest.approx(times["doze"], rel=0.25), blocked


def test_stops_do_no_harm(guest: Guest) -> None:
    output = guest.output_of("yama-hazards")
    assert re.findall(r"(?m)^(\w+) [1-9]\d* 0$", output) == HAZARDS, output
    assert (
        time_in(folded_stacks(build() / "bin/ergon", guest.run_of("yama-hazards")), ".*;send_blocks;.*") > 0
    )


def test_if_nothing_is_allowed_a_warning_names_both_settings(guest: Guest) -> None:
    (text,) = (
        each["text"] for each in guest.report("yama-forbids").warnings if each["code"] == "stacks-forbidden"
    )
    assert "sysctl kernel.perf_event_paranoid=" in text and "sysctl kernel.yama.ptrace_scope=1" in text
