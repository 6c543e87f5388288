"""The PyTorch hook against a stand-in for libtorch, on this machine and on arm64 under qemu-user.

These cover the calling conventions, the installation layouts, and orders of ends that real PyTorch cannot
be made to produce on demand. tests/scenarios/test_pytorch.py has the real thing.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import Report, build, clean_environment, execute, native_programs, require_program

OPERATORS = {"aten::linear": 3, "aten::linear;aten::t": 3, "aten::linear;aten::addmm": 3}
FORCE = {"ERGON_PYTORCH_UNTRIED": "1"}


@dataclass
class Machine:
    """Has one installation of the stand-in, in `directory`."""

    directory: Path
    arm64_root: Path | None

    def install(self, files: dict[str, str], variant: str = "current", name: str = "libtorch_cpu.so") -> None:
        for path, text in files.items():
            (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / path).write_text(text)
        (self.directory / "lib").mkdir()
        shutil.copy(self.programs() / f"libtorch_{variant}.so", self.directory / "lib" / name)
        if name != self.library().name:
            self.library().symlink_to(name)

    def programs(self) -> Path:
        return self.arm64_root / "bin" if self.arm64_root else native_programs()

    def library(self) -> Path:
        return self.directory / "lib/libtorch_cpu.so"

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


def wheel(version: str) -> dict[str, str]:
    return {"version.py": f"__all__ = ['__version__', 'cuda']\n__version__ = '{version}'\ncuda = '13.0'\n"}


def hook_warnings(report: Report) -> list[str]:
    return [warning for warning in report.warnings if "PyTorch" in warning or "runtime" in warning]


@pytest.fixture(params=["native", "arm64"])
def machine(request: pytest.FixtureRequest, tmp_path: Path) -> Machine:
    if request.param == "native":
        return Machine(tmp_path, None)
    require_program("qemu-aarch64", "qemu-user")
    return Machine(tmp_path, request.getfixturevalue("arm64_root"))


@pytest.fixture
def torch(machine: Machine) -> Machine:
    machine.install(wheel("2.11.0+cu130"))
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
    (warning,) = hook_warnings(report)
    assert "1023 deep" in warning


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
    (warning,) = hook_warnings(report)
    assert "cut short" in warning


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
    (warning,) = hook_warnings(report)
    assert "another thread" in warning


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


HEADER = '#define TORCH_VERSION_MAJOR {0}\n/// 3.0\n#define TORCH_VERSION \\\n  "{0}.{1}.0"\n'


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({}, "libtorch_cpu.so.1.13.0"),
        (wheel("2.14.1"), "libtorch_cpu.so"),
        ({"build-version": "2.5.1+cpu\n"}, "libtorch_cpu.so"),
        ({"include/torch/headeronly/version.h": HEADER.format(2, 13)}, "libtorch_cpu.so"),
        ({"include/torch/csrc/api/include/torch/version.h": HEADER.format(2, 1)}, "libtorch_cpu.so"),
    ],
    ids=["file-name", "wheel", "archive", "header", "older-header"],
)
def test_the_version_is_found_in_each_layout(machine: Machine, files: dict[str, str], name: str) -> None:
    machine.install(files, name=name)
    assert machine.run("operators").calls() == OPERATORS


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (wheel("1.12.1"), "this is PyTorch 1.12"),
        (wheel("2.100.0a0+git1234"), "this is PyTorch 2.100"),
        (wheel("3.0.0"), "this is PyTorch 3.0"),
        ({"build-version": "nightly 7\n"}, "cannot tell which version"),
        ({}, "cannot tell which version"),
    ],
)
def test_an_untried_version_gets_one_warning(machine: Machine, files: dict[str, str], cause: str) -> None:
    machine.install(files)
    report = machine.run("threads")
    assert report.calls() == {}
    (warning,) = hook_warnings(report)
    assert cause in warning
    assert "ERGON_PYTORCH_UNTRIED=1" in warning


def test_an_untried_version_can_be_forced(machine: Machine) -> None:
    machine.install(wheel("3.0.0"))
    assert machine.run("operators", environment=FORCE).calls() == OPERATORS


@pytest.mark.parametrize(("variant", "cause"), [("too_old", "too old"), ("incomplete", "addGlobalCallback")])
def test_a_missing_symbol_gets_one_warning_even_if_forced(machine: Machine, variant: str, cause: str) -> None:
    machine.install(wheel("2.5.0"), variant)
    report = machine.run("operators", environment=FORCE)
    assert report.calls() == {}
    (warning,) = hook_warnings(report)
    assert cause in warning
