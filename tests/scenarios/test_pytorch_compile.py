"""torch.compile under the hook. PyTorch 2 is that of TORCH_PYTHON; PyTorch 1 gets a stand-in."""

import json
import math
from pathlib import Path

import pytest
from support import Ergon
from test_pytorch import PYTHON, calls_by_path, hook_warnings, record

PROGRAM = Path(__file__).with_name("pytorch_compile.py")
# Each process then compiles, whatever the one before has left.
UNCACHED = {"TORCHINDUCTOR_FX_GRAPH_CACHE": 0, "TORCHINDUCTOR_AUTOGRAD_CACHE": 0}


def has_compiler(ergon):
    program = "import importlib.metadata as m, sys; sys.exit(m.version('torch').startswith('1.'))"
    return ergon.execute(PYTHON, "-c", program).returncode == 0


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    ergon = Ergon(tmp_path_factory.mktemp("compile"))
    if not has_compiler(ergon):
        pytest.skip(f"{PYTHON} has no PyTorch 2; set TORCH_PYTHON to one that has")
    return UNCACHED | {"TORCHINDUCTOR_CACHE_DIR": ergon.directory}


@pytest.fixture(scope="module")
def reference(variables):
    """torch.profiler's counts, without ergon. The first process builds files that the others find."""
    for _ in range(2):
        result = Ergon(variables["TORCHINDUCTOR_CACHE_DIR"]).execute(PYTHON, PROGRAM, "on", env=variables)
        assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def compilers_ranges(calls):
    return {name: count for name, count in calls.items() if "dynamo_timed" in name or "FxGraph" in name}


def test_the_compilers_ranges_are_recorded_and_no_profiler_seems_to_be_on(ergon, variables, reference):
    output = json.loads(record(ergon, PROGRAM, **variables).stdout)
    assert output["result"] == pytest.approx(8 * math.sin(1))
    assert output["told"] == [False, False]
    assert output["frames"] == reference["frames"]
    report = ergon.report()
    assert compilers_ranges(report.calls) == compilers_ranges(reference["events"])
    assert sum(count for name, count in report.calls.items() if "FxGraph" in name) == 2 * 3
    assert report.calls["unconditional"] == 1
    assert hook_warnings(ergon) == []
    in_backward = [path[-1] for path in calls_by_path(ergon) if "CompiledFunctionBackward" in path]
    assert any(name.endswith("(dynamo_timed)") for name in in_backward)


def test_with_torch_profiler_on_each_range_counts_once(ergon, variables, reference):
    output = json.loads(record(ergon, PROGRAM, "on", **variables).stdout)
    assert output["told"] == [True, True]
    assert compilers_ranges(ergon.report().calls) == compilers_ranges(output["events"])
    assert compilers_ranges(output["events"]) == compilers_ranges(reference["events"])


def test_a_stand_in_compiler_alone_is_told_to_open_its_ranges(ergon):
    if has_compiler(ergon):
        pytest.skip("the real compiler is tested")
    told = json.loads(record(ergon, PROGRAM.with_name("pytorch_stand_in.py")).stdout)
    assert told == [True, False, True, True, False, False]
    paths = calls_by_path(ergon)
    assert paths["torch._inductor.output_code", "aten::sin"] == paths["torch._dynamo.utils", "aten::sin"] == 1
    assert hook_warnings(ergon) == []
