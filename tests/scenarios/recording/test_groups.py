"""Groups, devices and filters as far as the plan: what --dry-run prints, and what is refused."""

import platform
import shlex

import pytest

LACKING = "arm_dsu_999/cycles/"
BREAKPOINTS = [f"mem:{0x1000 + 8 * i:#x}" for i in range(10)]


def plan(ergon, *options, **env):
    result = ergon("run", "--dry-run", *options, env=env)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def groups(lines):
    return [line.split(": ")[1].split(", ") for line in lines if line.startswith("group ")]


def refusal(ergon, *options, **env):
    result = ergon("run", *options, "--", "touch", "started", env=env)
    assert (result.returncode, result.stdout) == (125, "")
    assert not list(ergon.directory.iterdir())
    return result.stderr


@pytest.fixture
def four_registers(ergon):
    if platform.machine() != "x86_64":
        pytest.skip("only x86 is known to have four debug registers")
    if not any("from perf" in line for line in plan(ergon, "-e", BREAKPOINTS[0])):
        pytest.skip("breakpoints cannot be counted here")
    return ergon


def test_ten_breakpoints_are_packed_into_three_groups(four_registers):
    lines = plan(four_registers, "--strict", "-e", ",".join(["page-faults", *BREAKPOINTS]))
    assert groups(lines) == [BREAKPOINTS[:4], BREAKPOINTS[4:8], BREAKPOINTS[8:]]
    assert "always on: page-faults" in lines


def test_the_split_of_a_refused_group_can_be_pasted(four_registers):
    message = refusal(four_registers, "-e", BREAKPOINTS[0], "-g", ",".join(["cs", *BREAKPOINTS[1:6]]))
    split = shlex.split(message.partition("split it: ")[2])
    lines = plan(four_registers, "-e", BREAKPOINTS[0], *split)
    assert groups(lines) == [["cs", *BREAKPOINTS[1:4]], BREAKPOINTS[4:6]]


def test_events_that_stay_on_can_leave_no_room(four_registers):
    message = refusal(four_registers, "-e", ",".join(BREAKPOINTS[:4]), "-g", "cs", "-g", BREAKPOINTS[4])
    assert f"leave no room in the debug registers for {BREAKPOINTS[4]}" in message


def test_groups_replace_the_default_events(ergon):
    lines = plan(ergon, "-g", "cs", "-g", "faults")
    assert [line for line in lines if line.startswith(("event", "always on"))] == [
        "event: cs",
        "event: faults",
    ]


def test_a_group_that_drops_out_is_still_shown(ergon):
    lines = plan(ergon, "-g", LACKING, "-g", "cs", "-g", "faults")
    start = lines.index(f"group 1: {LACKING}")
    assert lines[start + 1 : start + 4] == [
        "  drops out on the CPU, which can count none of it",
        "group 2: cs",
        "  is the CPU's group 1",
    ]


def test_flags_and_variables_give_the_same_text(ergon):
    flags = "-g cs:device=2,cs:device=0 -g faults --rotate sequence --seed 16 --iterations 1,3-6,13"
    lines = plan(ergon, *flags.split(), "--include", r"conv\d")
    assert lines == plan(
        ergon,
        ERGON_GROUPS="cs:device=0, cs:device=2 ; faults",
        ERGON_ROTATE="sequence",
        ERGON_INTERVAL="1",
        ERGON_SEED="0x10",
        ERGON_ITERATIONS="[[3-5], 1, 13, 6]",
        ERGON_INCLUDE=r"conv\d",
        ERGON_EXCLUDE="",
    )
    expected = {"rotate: sequence", "interval: 1", "seed: 16", "iterations: 1,3-6,13", "  devices: 0, 2"}
    assert expected <= set(lines)
    assert [line for line in lines if line.startswith(("include", "exclude"))] == [r"include: conv\d"]


def test_a_plan_without_a_seed_prints_none(ergon):
    assert not any(line.startswith("seed") for line in plan(ergon, "-g", "cs", "-g", "faults"))


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("ERGON_INTERVAL", "0", "--interval (ERGON_INTERVAL) cannot be '0'"),
        ("ERGON_INTERVAL", "-2", "from 1"),
        ("ERGON_INTERVAL", "4294967296", "to 4294967295"),
        ("ERGON_ROTATE", "random", "balanced or sequence"),
        ("ERGON_SEED", "1.5", "whole number"),
        ("ERGON_INCLUDE", "ab(c", "missing closing parenthesis"),
        pytest.param("ERGON_EXCLUDE", "a" * 4096, "the limit is 4095", id="long-pattern"),
        ("ERGON_ITERATIONS", "[0-3]", "numbered from 1"),
        ("ERGON_GROUPS", "cs;;faults", "group 2 is empty"),
        ("ERGON_GROUPS", "cs;fautls", "did you mean 'faults'?"),
        ("ERGON_EVENTS", "cs:device=x", "a device is one number"),
    ],
)
def test_a_wrong_setting_stops_before_the_command_starts(ergon, variable, value, message):
    assert message in refusal(ergon, **{variable: value})


def test_a_wrong_setting_costs_a_standalone_program_only_its_counts(ergon):
    env = {"ERGON": "1", "ERGON_OUTPUT": "run", "ERGON_GROUPS": "cs;cycels", "ERGON_EXCLUDE": "work"}
    result = ergon.execute(*ergon.steps("b:work e:work"), env=env)
    assert result.returncode == 0
    assert "cycels" in result.stderr
    report = ergon.report()
    assert report.calls == {"work": 1}
    assert report.metrics == {"time"}
