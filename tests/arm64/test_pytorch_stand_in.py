"""The PyTorch hook against a stand-in for libtorch, on this machine and on arm64 under qemu-user.

These cover the calling conventions, changes that a later release might make, and orders of ends that real
PyTorch cannot be made to produce on demand. tests/scenarios/hooks/test_pytorch.py has the real thing.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import Report, build, clean_environment, execute, native_programs, require_program
from warning_codes import find_warnings

OPERATORS = {"aten::linear": 3, "aten::linear;aten::t": 3, "aten::linear;aten::addmm": 3}
FORCE = {"ERGON_PYTORCH_UNTRIED": "1"}


@dataclass
class Machine:
    """Has one installation of the stand-in, in `directory`."""

    directory: Path
    arm64_root: Path | None

    def install(self, variant: str = "current") -> None:
        shutil.copy(self.programs() / f"libtorch_{variant}.so", self.library())

    def programs(self) -> Path:
        return self.arm64_root / "bin" if self.arm64_root else native_programs()

    def library(self) -> Path:
        return self.directory / "libtorch_cpu.so"

    def run(self, *scenarios: str, environment: dict[str, str] | None = None) -> Report:
        run = self.directory / "run"
        variables = clean_environment() | {"ERGON_EVENTS": "page-faults"} | (environment or {})
        launcher: list[str | Path] = [build() / "bin/ergon", "run", "-o", run, "--"]
        if self.arm64_root:
            # -E reaches the emulated program only, not QEMU itself.
            preload = f"LD_PRELOAD={self.arm64_root}/lib/libergon-hooks.so"
            launcher = ["qemu-aarch64", "-L", self.arm64_root, "-E", preload]
            variables |= {"ERGON": "1", "ERGON_OUTPUT": str(run)}
        execute([*launcher, self.programs() / "torch_loader", self.library(), *scenarios], variables)
        return Report(run, by="path")


def hook_warnings(report: Report) -> list[str]:
    return [warning["code"] for warning in find_warnings(report.warnings, "*torch-*", "range*")]


@pytest.fixture(params=["native", "arm64"])
def machine(request: pytest.FixtureRequest, tmp_path: Path) -> Machine:
    if request.param == "native":
        return Machine(tmp_path, None)
    require_program("qemu-aarch64", "qemu-user")
    return Machine(tmp_path, request.getfixturevalue("arm64_root"))


@pytest.fixture
def torch(machine: Machine) -> Machine:
    machine.install()
    return machine


def test_operators_are_recorded_from_the_first(torch: Machine) -> None:
    report = torch.run("operators")
    assert report.calls() == OPERATORS
    assert hook_warnings(report) == []


def test_a_range_before_any_operator_is_recorded(torch: Machine) -> None:
    assert torch.run("range_before_any_operator").calls() == {"main": 1, "main;aten::add": 1}


def test_threads_that_race_to_attach_record_each_operator_once(torch: Machine) -> None:
    assert torch.run("threads").calls() == {path: 16 * calls for path, calls in OPERATORS.items()}


def test_an_exception_ends_the_operators_it_leaves(torch: Machine) -> None:
    assert torch.run("exception").calls() == {"outer": 1, "outer;inner": 1, "after": 1}


def test_nesting_beyond_the_limit_spoils_no_later_path(torch: Machine) -> None:
    report = torch.run("deep_nesting")
    assert {path: calls for path, calls in report.calls().items() if "after" in path} == {"outer;after": 1}
    assert hook_warnings(report) == ["ranges-too-deep"]


def test_an_end_out_of_order_cuts_short_only_the_ranges_inside(torch: Machine) -> None:
    report = torch.run("out_of_order")
    paths = [
        "outer",
        "outer;first",
        "outer;first;second",
        "outer;second",
        "outer;second;inside",
        "outer;after",
    ]
    assert report.calls() == dict.fromkeys(paths, 1)
    assert hook_warnings(report) == ["range-ended-out-of-order"]


def test_a_range_ended_on_another_thread_is_closed_by_its_owner(torch: Machine) -> None:
    report = torch.run("ended_elsewhere")
    assert report.calls() == {
        "outer": 1,
        "outer;handed over": 1,
        "outer;waited for": 1,
        "outer;waited for;wait": 1,
        "outer;waited for;wait;inside": 1,
        "outer;after": 2,
    }
    assert hook_warnings(report) == ["range-ended-elsewhere"]


def test_a_range_that_outlives_its_thread_spoils_no_other_thread(torch: Machine) -> None:
    calls = torch.run("outlives_its_thread").calls()
    assert calls == {"orphan [open]": 1, "outer": 1, "outer;inside": 1}


def test_async_ranges_overlap_and_are_no_parent(torch: Machine) -> None:
    report = torch.run("async_ranges")
    assert report.calls() == {"outer": 1, "outer;all_reduce": 2, "outer;meanwhile": 1}
    assert hook_warnings(report) == []


def test_a_hook_that_is_not_chosen_only_forwards(torch: Machine) -> None:
    report = torch.run("operators", "range_before_any_operator", environment={"ERGON_HOOKS": "none"})
    assert (report.calls(), hook_warnings(report)) == ({}, [])


def test_a_library_that_runs_no_operator_gives_no_warning(torch: Machine) -> None:
    assert hook_warnings(torch.run("nothing")) == []


def test_an_operator_that_is_passed_on_counts_once_and_a_range_that_recurs_does_not(torch: Machine) -> None:
    walk = "Tree::walk;Tree::walk"
    paths = ["aten::mm", "aten::mm;aten::to", "aten::mm;aten::empty", "Tree::walk", walk, f"{walk};level"]
    assert torch.run("passed_on").calls() == dict.fromkeys([*paths, f"{walk};level;level"], 1)


def test_the_trial_passes_while_recording_is_disabled(torch: Machine) -> None:
    assert torch.run("disabled_at_first", "operators").calls() == OPERATORS


def test_another_profiler_does_not_notice_the_trial(torch: Machine) -> None:
    assert torch.run("another_profiler_first").calls() == OPERATORS


def test_a_release_with_more_scopes_has_them_all_recorded(machine: Machine) -> None:
    machine.install("more_scopes")
    assert machine.run("operators", "last_scope").calls() == OPERATORS | {"last": 1}


def test_a_release_with_fewer_scopes_is_asked_for_no_inputs(tmp_path: Path) -> None:
    machine = Machine(tmp_path, None)
    machine.install("fewer_scopes")
    assert machine.run("operators", "last_scope").calls() == OPERATORS | {"last": 1}


@pytest.mark.parametrize(
    ("variant", "cause"),
    [("boxed", "another layout"), ("shifted", "another layout"), ("string_view", "other conventions")],
)
def test_a_release_that_does_not_fit_runs_unharmed_with_one_warning(
    tmp_path: Path, variant: str, cause: str
) -> None:
    machine = Machine(tmp_path, None)
    machine.install(variant)
    report = machine.run("threads")
    assert report.calls() == {}
    assert hook_warnings(report) == ["pytorch-abi-mismatch"]
    assert find_warnings(report.warnings, "pytorch-abi-mismatch", cause=cause)


def test_the_trial_can_be_left_out(torch: Machine) -> None:
    assert torch.run("operators", environment=FORCE).calls() == OPERATORS


@pytest.mark.parametrize(
    ("variant", "symbol"), [("too_old", "getStepCallbacks"), ("incomplete", "addGlobalCallback")]
)
def test_a_missing_symbol_gets_one_warning_even_if_forced(
    machine: Machine, variant: str, symbol: str
) -> None:
    machine.install(variant)
    report = machine.run("operators", environment=FORCE)
    assert report.calls() == {}
    assert hook_warnings(report) == ["pytorch-too-old"]
    assert find_warnings(report.warnings, "pytorch-too-old", symbol=symbol)
