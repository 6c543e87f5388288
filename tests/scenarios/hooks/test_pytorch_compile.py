"""torch.compile under the hook. PyTorch 1 has no compiler, so these use the newest."""

import json
import math
from pathlib import Path

import pytest
from support import Ergon
from test_pytorch import NEWEST, calls_by_path, hook_warnings, record, require

PROGRAM = Path(__file__).parent.with_name("pytorch_compile.py")
# Each process then compiles, whatever the one before has left.
UNCACHED = {"TORCHINDUCTOR_FX_GRAPH_CACHE": 0, "TORCHINDUCTOR_AUTOGRAD_CACHE": 0}


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    ergon = Ergon(tmp_path_factory.mktemp("compile"))
    require(ergon, "torch", NEWEST)
    return UNCACHED | {"TORCHINDUCTOR_CACHE_DIR": ergon.directory}


@pytest.fixture(scope="module")
def reference(variables):
    """torch.profiler's counts, without ergon. The first process builds files that the others find."""
    for _ in range(2):
        result = Ergon(variables["TORCHINDUCTOR_CACHE_DIR"]).execute(NEWEST, PROGRAM, "on", env=variables)
        assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def compilers_ranges(calls):
    return {name: count for name, count in calls.items() if "dynamo_timed" in name or "FxGraph" in name}


def test_the_compilers_ranges_are_recorded_and_no_profiler_seems_to_be_on(ergon, variables, reference):
    output = json.loads(record(ergon, PROGRAM, python=NEWEST, **variables).stdout)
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
    output = json.loads(record(ergon, PROGRAM, "on", python=NEWEST, **variables).stdout)
    assert output["told"] == [True, True]
    assert compilers_ranges(ergon.report().calls) == compilers_ranges(output["events"])
    assert compilers_ranges(output["events"]) == compilers_ranges(reference["events"])
