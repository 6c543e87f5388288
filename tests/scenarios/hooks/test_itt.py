"""The ITT hook, on Intel's library and on oneDNN inside PyTorch."""

import importlib.util
import sys

import pytest
from runtimes import CACHE, MISMATCHES, build, find, other_tool, paths, record, warnings
from support import exact_faults

CONVOLUTION = """
import torch
torch.set_num_threads(1)
torch.conv2d(torch.ones(2, 8, 32, 32).to_mkldnn(), torch.ones(8, 8, 3, 3))
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    prefix = CACHE / "ittapi-static"
    library = find("ittapi-static", prefix / "lib" / "libittnotify.a")
    return build(tmp_path_factory.mktemp("itt"), "itt_tasks.cpp", f"-I{prefix}/include", library, "-ldl")


def test_tasks_nest_and_overlap(ergon, program):
    assert record(ergon, program).stdout == "same\n"
    once = ["outer", "outer;[unnamed]", "outer;a", "outer;b", "touch"]
    assert paths(ergon) == dict.fromkeys(once, 1) | {"outer;inner": 3}
    assert warnings(ergon, "itt-*", *MISMATCHES) == []


@exact_faults
def test_a_task_is_charged_its_own_faults(ergon, program):
    record(ergon, program)
    assert ergon.report()["touch", "page-faults"]["total"] == 100


def test_an_unknown_version_turns_the_hook_off_with_one_warning(ergon, program):
    assert record(ergon, program, "future").stdout == "same\n"
    assert paths(ergon) == {}
    assert len(warnings(ergon, "itt-version")) == 1


def test_the_users_own_tool_keeps_its_variable(ergon, program):
    result = record(ergon, program, INTEL_LIBITTNOTIFY64=other_tool(ergon.directory))
    assert result.stdout == "other tool\nsame\n"
    assert result.stderr.count("without the itt hook: INTEL_LIBITTNOTIFY64") == 1
    assert paths(ergon) == {}


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs python3-torch")
@pytest.mark.parametrize(
    ("options", "variables", "parent"),
    [
        ([], {}, None),
        (["--hooks", "itt"], {}, []),
        ([], {"ERGON_ITT_ONEDNN": 1}, ["aten::mkldnn_convolution"]),
    ],
)
def test_onednn_is_left_out_of_pytorch_unless_asked_for(ergon, options, variables, parent):
    record(ergon, sys.executable, "-c", CONVOLUTION, options=options, **variables)
    found = [path.split(";") for path in paths(ergon)]
    assert found
    assert [path[-2:-1] for path in found if path[-1] == "convolution"] == (
        [] if parent is None else [parent]
    )
    assert warnings(ergon, "itt-*", "range*") == []
