"""Stacks for flame graphs."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import forge
import pytest
from forge import MS, START_NS
from timelines import NAMES, export

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")

AWKWARD = [*NAMES, r"a\x3bb", "end\\", "[outside]", "x [open]", "pass 2", "# not", " pad ", "sys_[k]"]


def stacks(ergon):
    lines = (ergon.directory / "trace").read_text().splitlines()
    return {stack: int(value) for stack, value in (line.rsplit(" ", 1) for line in lines)}


def unescape(frame):
    return re.sub(rb"\\x(..)", lambda found: bytes([int(found[1], 16)]), frame.encode()).decode(
        errors="surrogateescape"
    )


@pytest.mark.parametrize("metric", ["time", "page-faults"])
def test_each_path_has_its_self_and_they_add_up(ergon, metric):
    report = ergon.profile(
        "touch:1 repeat:3 [ b:a touch:2 b:a touch:4 e:a b:b e:b e:a ] b:c touch:1", by="path"
    )
    export(ergon, "folded", "--metric", metric)
    assert stacks(ergon) == {
        row["unit"]: row["self"] for row in report.rows if row["metric"] == metric and row["self"]
    }
    assert sum(stacks(ergon).values()) == report["[all]", metric]["total"]
    assert {"a", "a;a", "c [open]", "[outside]"} <= stacks(ergon).keys()


def test_an_open_span_is_marked_beside_an_open_async_span_of_its_unit(ergon):
    report = ergon.profile("ab:0:a b:a touch:3", by="path")
    export(ergon, "folded", "--metric", "page-faults")
    assert "a" not in stacks(ergon)
    assert stacks(ergon)["a [open]"] == report["a [open]", "page-faults"]["self"]


def test_energy_is_in_microjoules_and_kernels_have_a_time_of_their_own(ergon):
    run = forge.Run(ergon.directory / "run")
    process, sampler = run.process(), run.process(role=forge.SAMPLER)
    process.span("a", 100 * MS)
    process.span("b", 100 * MS)
    process.dispatch(0, ["a", "kernel"], START_NS, 7 * MS)
    process.write()
    channel = sampler.channel("package-0")
    for step, microjoules in enumerate([0, 1_500_000, 4_000_000]):
        sampler.sample(START_NS + step * 100 * MS, {channel: microjoules})
    sampler.write()
    assert "energy is modelled" in export(ergon, "folded", "--metric", "energy")
    assert stacks(ergon) == {"a": 1_500_000, "b": 2_500_000}
    assert "--metric async-time" in export(ergon, "folded")
    assert stacks(ergon) == {"a": 100 * MS, "b": 100 * MS}
    export(ergon, "folded", "--metric", "async-time")
    assert stacks(ergon) == {"a;kernel": 7 * MS}


def test_an_event_that_was_not_counted_is_an_error(refused):
    refused.record("b:a e:a", "cycles")
    result = refused("export", "run", "--format", "folded", "--metric", "cycles", "-o", "trace")
    assert result.returncode == 2 and "cycles was not measured" in result.stderr
    assert not (refused.directory / "trace").exists()


def test_names_stay_apart_in_a_flame_graph(ergon):
    ergon.record(["b:top", *(f"{step}:{name}" for name in AWKWARD for step in "be"), "e:top"])
    export(ergon, "folded")
    leaves = {stack.split(";")[1]: value for stack, value in stacks(ergon).items() if ";" in stack}
    assert [unescape(frame) for frame in leaves] == AWKWARD
    if not FLAMEGRAPH.exists():
        pytest.skip("needs flamegraph.pl, which 'make deps' installs")
    drawn = subprocess.run(
        ["perl", FLAMEGRAPH, "--minwidth", "0", ergon.directory / "trace"], capture_output=True
    )
    assert (drawn.returncode, drawn.stderr) == (0, b"")
    titles = [title.text for title in ElementTree.fromstring(drawn.stdout).findall(".//{*}title")]
    found = {
        match[1]: int(match[2].replace(",", ""))
        for title in titles
        if (match := re.match(r"(.*) \(([\d,]+) samples", title))
    }
    # It draws angle brackets as round ones.
    shown = {frame.translate(str.maketrans("<>", "()")): value for frame, value in leaves.items()}
    assert shown.items() <= found.items() and found["all"] == sum(stacks(ergon).values())
