"""Stack samples of optimised programs on the real arm64 kernel, as an ordinary user."""

import re
from pathlib import Path

import pytest
from harness import ELFUTILS, NOBODY, Guest, Job, build, execute, missing
from unwinding import BLOCKED, PROGRAMS, STACKS, assert_true_stacks, folded_stacks, time_in

MILLISECONDS = 40
BUILDS = {"plain": [], "signed": ["-mbranch-protection=standard", "-fomit-frame-pointer"]}

# The build, the rate and the parts. The guest is slow, and its one CPU also unwinds.
DEEP = ["recursive", "deep"]
RUNS = {
    "shapes": ("plain", 1999, [part for part in STACKS if part not in DEEP]),
    "deep-shapes": ("plain", 307, DEEP),
    "signed-shapes": ("signed", 997, ["plain", "handled", "realigned"]),
}

JOBS = [
    Job(
        name,
        ["sampled_command", hertz, f"/bin/shapes-{kind}", MILLISECONDS, "blocked", *parts],
        sysctls={"kernel.perf_event_paranoid": 2},
        user=NOBODY,
    )
    for name, (kind, hertz, parts) in RUNS.items()
]


def add_to_root(root: Path) -> None:
    for name, options in BUILDS.items():
        program = root / f"bin/shapes-{name}"
        execute(["aarch64-linux-gnu-gcc", "-O2", *options, PROGRAMS / "shapes.c", "-o", program])


@pytest.fixture(autouse=True)
def _elfutils() -> None:
    if not ELFUTILS.is_dir():
        missing(f"there is no elfutils at {ELFUTILS}; 'make deps' or tests/arm64/fetch.sh fetches it")


@pytest.mark.parametrize("name", RUNS)
def test_stacks_are_whole_and_true(guest: Guest, name: str) -> None:
    stacks = folded_stacks(build() / "bin/ergon", guest.run_of(name))
    assert_true_stacks(stacks, guest.output_of(name), RUNS[name][2])


def test_functions_have_the_time_that_they_measure(guest: Guest) -> None:
    """The guest's time is its count of instructions, so only the ticks' jitter makes the two differ."""
    stacks = folded_stacks(build() / "bin/ergon", guest.run_of("shapes"))
    times = dict(re.findall(r"(\w+)\t(\d+)", guest.output_of("shapes")))
    for part in ("plain", "threaded", "handled", "realigned"):
        assert time_in(stacks, STACKS[part]) == pytest.approx(int(times[part]), rel=0.15), part


def test_a_thread_that_waits_has_its_callers(guest: Guest) -> None:
    stacks = folded_stacks(build() / "bin/ergon", guest.run_of("shapes"), "--metric", "off-cpu")
    assert time_in(stacks, BLOCKED) == pytest.approx(MILLISECONDS * 1e6, rel=0.3), stacks
