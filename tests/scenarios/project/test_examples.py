"""The bundled examples, against the counts that they keep themselves or that their model fixes."""

import json
import os
import shutil
import sys

import pytest
from support import BUILD, SANITIZED, Ergon, Report

COLLECTOR = BUILD / "examples" / "collector"
EDGE_BENCH = BUILD / "bin" / "edge_bench"
PACKETS = ("ScanRoots", "MarkObjects", "SweepChunk")

MODEL = """
import torch

class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.mm(x.tanh().tanh().tanh(), y)

torch.jit.script(Model())._save_for_lite_interpreter("model.ptl")
torch.jit.script(Model()).save("full.pt")
"""
FITTING = ("--model", "model.ptl", "--input_dims", "2,3;3,4")


def own_counts(result):
    """Reads lines such as '  9 collections' and '  72 ScanRoots packets'."""
    assert result.returncode == 0, result.stderr
    return {words[1]: int(words[0]) for words in map(str.split, result.stdout.splitlines())}


class TestCollector:
    @pytest.fixture(scope="class", params=[1, 4], ids="{}-workers".format)
    def workers(self, request):
        return request.param

    @pytest.fixture(scope="class")
    def ergon(self, tmp_path_factory, workers):
        return Ergon(tmp_path_factory.mktemp(f"collector{workers}-"))

    @pytest.fixture(scope="class")
    def own(self, ergon, workers):
        counts = own_counts(
            ergon("run", "-q", "-o", "run", "-e", "page-faults", "--", COLLECTOR, str(workers))
        )
        assert min(counts.values()) > 1
        return counts

    def test_packets_are_children_of_the_collection_and_all_counted(self, ergon, own):
        report = ergon.report("--by", "path")
        calls = {path: n for path, n in report.calls.items() if "collect" in path or path in PACKETS}
        packets = {f"build_tree;collect;{name}": own[name] for name in PACKETS}
        assert calls == {"build_tree;collect": own["collections"]} | packets
        assert report.warnings == []

    def test_the_workers_counts_reach_the_collection(self, ergon, own):
        report = ergon.report()
        marked = {unit: report[unit, "marked"]["total"] for unit in ("collect", *PACKETS)}
        assert marked["collect"] == marked["ScanRoots"] + marked["MarkObjects"] == own["objects"]
        assert marked["SweepChunk"] == 0
        report.assert_adds_up()

    def test_phases_add_up_to_the_process(self, ergon, own):
        whole, phases = ergon.report(), ergon.report("--by", "phase")
        faults = [phases[phase, "[all]", "page-faults"]["total"] for phase in ("other", "stw")]
        assert sum(faults) == whole["[all]", "page-faults"]["total"] > 0
        assert [phases[phase, "[all]", "marked"]["total"] for phase in ("other", "stw")] == [
            0,
            own["objects"],
        ]
        for name in PACKETS:
            assert phases["stw", name, "time"]["calls"] == own[name]

    def test_the_mmtk_block_has_the_collections_and_packets(self, ergon, own):
        lines = ergon("report", "run", "--format", "mmtk").stdout.splitlines()
        block = dict(zip(lines[1].split(), lines[2].split(), strict=True))
        assert int(block["GC"]) == own["collections"]
        assert [int(block[f"work.{name}.count"]) for name in PACKETS] == [own[name] for name in PACKETS]

    def test_it_marks_the_same_objects_without_ergon(self, ergon, own):
        alone = own_counts(ergon.execute(COLLECTOR))
        assert (alone["collections"], alone["objects"]) == (own["collections"], own["objects"])


@pytest.mark.parametrize("argument", ["0", "65", "2x", ""])
def test_the_collector_refuses_a_bad_number_of_workers(ergon, argument):
    result = ergon.execute(COLLECTOR, argument)
    assert (result.returncode, result.stdout) == (2, "")
    assert "from 1 to 64" in result.stderr


@pytest.mark.skipif(SANITIZED, reason="a sanitized build leaves out edge_bench")
class TestEdgeBench:
    @pytest.fixture(scope="class")
    def ergon(self, tmp_path_factory):
        if not EDGE_BENCH.exists():
            outcome = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            outcome("edge_bench was not built; 'make deps' installs libtorch-dev")
        ergon = Ergon(tmp_path_factory.mktemp("edge_bench"))
        # TorchScript reads the source, so it has to be in a file.
        (ergon.directory / "save.py").write_text(MODEL)
        saved = ergon.execute(sys.executable, "save.py")
        if "No module named 'torch'" in saved.stderr:
            pytest.skip(f"{sys.executable} has no torch to save a model with")
        assert saved.returncode == 0, saved.stderr
        return ergon

    @staticmethod
    def operators(report):
        return [report.calls[unit] for unit in ("inference", "aten::tanh", "aten::mm")]

    @pytest.mark.parametrize(("warmup", "runs"), [(0, 5), (7, 3)])
    def test_operators_are_counted_without_the_warm_up(self, ergon, tmp_path, warmup, runs):
        options = [f"--warmup={warmup}", f"--iter={runs}", "--events=page-faults", "--format=json"]
        result = ergon.execute(EDGE_BENCH, *FITTING, *options, env={"TMPDIR": tmp_path})
        assert (result.returncode, result.stderr) == (0, "")
        report = Report(json.loads(result.stdout))
        assert self.operators(report) == [runs, 3 * runs, runs]
        assert report["aten::mm", "page-faults"]["measured"] == runs
        assert "aten::ones" not in report.calls
        assert report.warnings == []
        assert list(tmp_path.iterdir()) == []

    def test_it_joins_a_run_that_is_already_recording(self, ergon):
        result = ergon("run", "-q", "-o", "outer", "--", EDGE_BENCH, *FITTING, "--iter", "2")
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        assert self.operators(ergon.report(directory="outer")) == [2, 6, 2]

    def test_a_copy_finds_ergon_on_the_path_and_keeps_the_run_if_asked(self, ergon, tmp_path):
        copy = shutil.copy(EDGE_BENCH, tmp_path)
        lost = ergon.execute(copy, *FITTING, env={"PATH": tmp_path})
        assert lost.returncode == 2
        assert "cannot start ergon" in lost.stderr
        found = ergon.execute(copy, *FITTING, "--output", "kept", env={"PATH": BUILD / "bin"})
        assert "aten::tanh" in found.stdout
        assert self.operators(ergon.report(directory="kept")) == [100, 300, 100]

    @pytest.mark.parametrize(
        ("arguments", "status", "message"),
        [
            ([*FITTING, "--iter", "0"], 2, "--iter: '0'"),
            ([*FITTING, "--input_dims", "2,x"], 2, "--input_dims: 'x'"),
            ([*FITTING, "--events", "page-fualts"], 125, "page-fualts"),
            ([*FITTING, "--input_dims", "2,3;4,4"], 2, "do --input_dims and --input_type fit it?"),
            (["--model", "missing.ptl"], 2, "cannot read missing.ptl"),
            (["--model", "full.pt"], 2, "_save_for_lite_interpreter"),
        ],
    )
    def test_a_mistake_is_explained(self, ergon, arguments, status, message):
        result = ergon.execute(EDGE_BENCH, *arguments)
        assert (result.returncode, result.stdout) == (status, "")
        assert message in result.stderr
        assert "frame #" not in result.stderr
