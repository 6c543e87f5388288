"""The PyTorch hook on real PyTorch: the system's, and conda-forge's newest or that of TORCH_PYTHON."""

import collections
import json
import os
import sys
from pathlib import Path

import pytest
from runtimes import CACHE
from support import SOURCE, Ergon, exact_faults

SYSTEM = sys.executable
NEWEST = os.environ.get("TORCH_PYTHON", CACHE / "pytorch-cpu" / "bin" / "python")
both = {"params": [SYSTEM, NEWEST], "ids": ["system", "newest"]}
CASES = Path(__file__).parent.with_name("pytorch_cases.py")
RESNET = [SOURCE / "examples" / "resnet.py", "--batches", "2"]
EVENTS = "task-clock,page-faults,context-switches,cycles"
ONE_OPERATOR = "import torch; print(torch.ones(3).sum().item())"


def require(ergon, module, python=SYSTEM):
    found = f"import importlib.util, sys; sys.exit(importlib.util.find_spec({module!r}) is None)"
    if not Path(python).exists() or ergon.execute(python, "-c", found).returncode != 0:
        outcome = pytest.fail if os.environ.get("CI") == "true" and python == SYSTEM else pytest.skip
        outcome(f"{python} has no {module}; 'make deps' installs it")


def record(ergon, *arguments, options=(), python=SYSTEM, **variables):
    require(ergon, "torch", python)
    # A sanitized ergon brings the leak checker along, and PyTorch does not free everything at exit.
    variables["ASAN_OPTIONS"] = "detect_leaks=0"
    result = ergon("run", "-o", "run", "-e", EVENTS, *options, "--", python, *arguments, env=variables)
    assert result.returncode == 0, result.stderr
    return result


def calls_by_path(ergon):
    rows = (row for row in ergon.csv("--by", "path") if row["metric"] == "time")
    return {tuple(r["unit"].split(";")): r["calls"] for r in rows if r["unit"] not in ("[all]", "[outside]")}


def below(paths, *parent):
    size = len(parent)
    return {path[size:]: calls for path, calls in paths.items() if path[:size] == parent and path != parent}


def calls_by_unit(paths):
    units = collections.Counter()
    for path, calls in paths.items():
        units[path[-1]] += calls
    return units


def hook_warnings(ergon):
    return [warning["code"] for warning in ergon.report().warned("*torch-*", "range*")]


class TestResNet:
    @pytest.fixture(scope="class")
    def ergon(self, tmp_path_factory):
        ergon = Ergon(tmp_path_factory.mktemp("resnet"))
        require(ergon, "torchvision")
        return ergon

    @pytest.fixture(scope="class")
    def recorded(self, ergon):
        return record(ergon, *RESNET)

    @pytest.fixture(scope="class")
    def reference(self, ergon):
        """The script's output and torch.profiler's counts, from a process without ergon."""
        result = ergon.execute(SYSTEM, CASES, *RESNET)
        assert result.returncode == 0, result.stderr
        *output, counts = result.stdout.splitlines()
        return json.loads(counts) | {"output": output}

    def test_the_summary_lists_operators(self, ergon, recorded):
        assert "aten::" in recorded.stderr
        report = ergon.report()
        assert report.run["complete"]
        assert report.calls["aten::conv2d"] == 2 * 20  # ResNet-18 has 17 in line and 3 in shortcuts
        assert report["aten::conv2d", "task-clock"]["total"] > 0
        assert hook_warnings(ergon) == []
        report.assert_adds_up()

    def test_the_output_is_unchanged(self, recorded, reference):
        assert recorded.stdout.splitlines() == reference["output"]
        assert "classified 2 images" in recorded.stdout

    def test_calls_equal_those_of_torch_profiler(self, ergon, recorded, reference):
        assert ergon.report().calls == reference["calls"]


class TestCases:
    @pytest.fixture(scope="class", **both)
    def python(self, request):
        return request.param

    @pytest.fixture(scope="class")
    def ergon(self, tmp_path_factory, python):
        return Ergon(tmp_path_factory.mktemp("cases"))

    @pytest.fixture(scope="class")
    def results(self, ergon, python):
        # The range that ends on another thread goes first: the other cases show that it spoils no path.
        cases = "future exceptions ranges threads torchscript collective training faults pool passed_on"
        return json.loads(record(ergon, CASES, *cases.split(), python=python).stdout.splitlines()[-1])

    @pytest.fixture(scope="class")
    def paths(self, ergon, results):
        return calls_by_path(ergon)

    def test_a_range_that_a_future_ends_is_closed_before_the_next_operator(self, ergon, paths):
        assert paths["future", "pending"] == 1
        assert paths["future", "aten::exp"] == 1
        assert hook_warnings(ergon) == ["range-ended-elsewhere"]

    def test_an_operator_that_throws_still_ends(self, paths):
        assert paths["exceptions", "failing", "aten::matmul", "aten::mm"] == 5
        assert paths["exceptions", "aten::tan"] == 5

    def test_record_function_names_a_unit(self, paths):
        assert paths["ranges", "outer"] == 1
        assert paths["ranges", "outer", "inner, naïve", "aten::sin"] == 2

    def test_each_python_thread_has_its_own_operators(self, ergon, paths):
        assert paths["worker", "aten::cos"] == 1000
        rows = ergon.csv("--by", "thread")
        calls = [row["calls"] for row in rows if (row["unit"], row["metric"]) == ("aten::cos", "time")]
        assert sorted(calls) == [100, 200, 300, 400]

    def test_a_torchscript_function_holds_its_operators(self, paths):
        assert paths["torchscript", "scripted_function", "aten::atan"] == 7

    def test_a_collective_is_an_async_span(self, ergon, paths):
        report = ergon.report()
        assert report["gloo:all_reduce", "time"]["calls"] == 3
        assert report["gloo:all_reduce", "page-faults"]["total"] is None
        assert paths["collective", "aten::log"] == 1

    def test_the_backward_pass_has_a_unit_for_each_node(self, paths):
        units = calls_by_unit(below(paths, "training", "steps"))
        assert (units["AddmmBackward0"], units["ReluBackward0"]) == (2 * 3, 3)

    def test_torch_profiler_sees_the_same_calls_in_the_same_process(self, paths, results):
        units = calls_by_unit(below(paths, "training", "steps"))
        assert units + collections.Counter(steps=1) == results["training"]["calls"]

    @pytest.mark.parametrize("way", ["autocast", "mode", "lite"])
    def test_an_operator_that_pytorch_reports_twice_counts_once(self, paths, way):
        inside = below(paths, "passed_on", way)
        assert [calls for path, calls in inside.items() if path[-1] == "aten::mm"] == [6]

    @exact_faults
    def test_the_hook_causes_no_page_faults(self, ergon, paths):
        row = ergon.report("--by", "path")["faults;steady;aten::neg_", "page-faults"]
        assert (row["calls"], row["total"]) == (20000, 0)

    @exact_faults
    @pytest.mark.parametrize("caller", ["pool;on the main thread", "on another thread"])
    def test_an_operator_is_charged_the_faults_of_its_workers(self, ergon, paths, caller):
        pages = 4 * (1 << 24) // os.sysconf("SC_PAGESIZE")
        report = ergon.report("--by", "path")
        assert report[f"{caller};aten::ones", "page-faults"]["total"] == pytest.approx(pages, rel=0.01)
        assert report[f"{caller};aten::ones;aten::fill_", "page-faults"]["self"] == pytest.approx(
            pages, rel=0.01
        )

    @exact_faults
    def test_each_thread_shows_its_half_of_an_operator(self, ergon, paths):
        half = 2 * (1 << 24) // os.sysconf("SC_PAGESIZE")
        rows = ergon.csv("--by", "thread")
        faults = [
            row["self"] for row in rows if (row["unit"], row["metric"]) == ("aten::fill_", "page-faults")
        ]
        assert sum(count >= half for count in faults) == 4


def test_hooks_none_records_no_operator(ergon):
    assert record(ergon, "-c", ONE_OPERATOR, options=["--hooks", "none"]).stdout == "3.0\n"
    assert ergon.report().calls == {}
