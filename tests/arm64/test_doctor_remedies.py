"""The remedies of `ergon doctor`, tried on Debian's kernel with a real PMU driver."""

import re
from itertools import product
from typing import NamedTuple

import pytest
from harness import NOBODY, Guest, Job

PARANOID, USER_ACCESS = "kernel.perf_event_paranoid", "kernel.perf_user_access"
MACHINES = [{PARANOID: level, USER_ACCESS: access} for level, access in product((3, 2, 1, 0), (0, 1))]


def name(settings: dict[str, int]) -> str:
    return f"doctor-{settings[PARANOID]}-{settings[USER_ACCESS]}"


JOBS = [Job(name(settings), ["doctor_counters"], sysctls=settings, user=NOBODY) for settings in MACHINES]


class Finding(NamedTuple):
    status: str
    detail: str
    cause: str
    remedy: str


def findings(guest: Guest, settings: dict[str, int]) -> dict[str, Finding]:
    lines = (line.split("\t") for line in guest.output_of(name(settings)).splitlines())
    return {check: Finding(*rest) for check, *rest in lines}


def works(finding: Finding) -> bool:
    # Which of the two reads is faster depends on the emulator.
    return finding.status == "ok" or "slower than read()" in finding.cause


@pytest.mark.parametrize("settings", MACHINES, ids=name)
def test_what_works_is_what_the_kernel_documents(guest: Guest, settings: dict[str, int]) -> None:
    level = settings[PARANOID]
    assert {check: works(finding) for check, finding in findings(guest, settings).items()} == {
        "perf": level <= 2,
        "hardware": level <= 2,
        "user-read": level <= 2 and settings[USER_ACCESS] == 1,
        "kernel-mode": level <= 1,
        "whole-cpu": level <= 0,
    }


@pytest.mark.parametrize("settings", MACHINES, ids=name)
def test_each_remedy_is_enough_by_itself(guest: Guest, settings: dict[str, int]) -> None:
    for check, finding in findings(guest, settings).items():
        changes = {key: int(value) for key, value in re.findall(r"'sysctl (\S+)=(\d)'", finding.remedy)}
        assert works(findings(guest, settings | changes)[check]), finding


def test_the_counters_are_counted(guest: Guest) -> None:
    assert findings(guest, {PARANOID: 2, USER_ACCESS: 0})["hardware"].detail.endswith(
        "6 at a time, in user mode only"
    )
