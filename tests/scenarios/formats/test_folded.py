"""Stacks for flame graphs."""

import re
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import forge
import pytest
from forge import BLOCKED, MS, RUNNABLE, START_NS
from timelines import NAMES, export

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")

AWKWARD = [*NAMES, r"a\x3bb", "end\\", "[outside]", "x [open]", "pass 2", "# not", " pad ", "sys_[k]"]


def stacks(ergon):
    lines = (ergon.directory / "trace").read_text().splitlines()
    return {stack: int(value) for stack, value in (line.rsplit(" ", 1) for line in lines)}


def draw(ergon):
    """Returns the width of the frames of each name, as flamegraph.pl draws them."""
    if not FLAMEGRAPH.exists():
        pytest.skip("needs flamegraph.pl, which 'make deps' installs")
    drawn = subprocess.run(
        ["perl", FLAMEGRAPH, "--minwidth", "0", ergon.directory / "trace"], capture_output=True
    )
    assert (drawn.returncode, drawn.stderr) == (0, b"")
    widths = Counter()
    for title in ElementTree.fromstring(drawn.stdout).findall(".//{*}title"):
        if match := re.match(r"(.*) \(([\d,]+) samples", title.text):
            widths[match[1]] += int(match[2].replace(",", ""))
    return widths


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


def sampled_job(directory, has_spans=True):
    """Each rank's main thread is in two spans for 10 ms, then in none. Its worker never calls ergon."""
    run = forge.Run(directory / "run")
    for rank, host in enumerate("ab"):
        process, sampler = run.process(host, rank=rank, size=2), run.stack_sampler(host)
        main = sampler.thread(process.pid, rank=rank)
        sampler.take(main, START_NS + MS, "main@m.c:1;f@f.c:2", (1 + rank) * MS)
        sampler.take(main, START_NS + 5 * MS, "main@m.c:1;read", state=BLOCKED, repeats=2)
        sampler.take(main, START_NS + 12 * MS, "main@m.c:7")
        worker = sampler.thread(process.pid, 77, "worker", rank=rank)
        sampler.take(worker, START_NS + 3 * MS, "start;f@f.c:3", 4 * MS)
        sampler.take(worker, START_NS + 8 * MS, "start", 5 * MS, RUNNABLE)
        if has_spans:
            process.begin("step")
            process.span("a;b", 10 * MS)
            process.end()
        process.now = START_NS + 20 * MS
        process.write()
        sampler.write()


INNER = r"a\x3bb"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {f"step;{INNER};main;f": 3, "[outside];main": 2, "[outside];start;f": 8}),
        ("--metric off-cpu", {f"step;{INNER};main;read": 6}),
        ("--metric cpu-wait", {"[outside];start": 10}),
        ("--by unit,line", {f"{INNER};m.c:1;f.c:2": 3, "[outside];m.c:7": 2, "[outside];start;f.c:3": 8}),
        ("--from 2ms --to 10ms", {"[outside];start;f": 8}),
        (
            "--by rank,phase --to 2ms",
            {f"rank={rank} ({'ab'[rank]});phase=other;step;{INNER};main;f": 1 + rank for rank in (0, 1)},
        ),
        (
            "--by thread --metric cpu-wait",
            {
                "thread=a:77 (worker, rank 0, process 4200001);[outside];start": 5,
                "thread=b:77 (worker, rank 1, process 4200003);[outside];start": 5,
            },
        ),
    ],
)
def test_sampled_stacks_are_under_their_spans(ergon, options, expected):
    sampled_job(ergon.directory)
    export(ergon, "folded", "--stacks", *options.split())
    assert stacks(ergon) == {stack: milliseconds * MS for stack, milliseconds in expected.items()}


def test_a_run_with_no_spans_has_only_functions_and_points_to_them(ergon):
    sampled_job(ergon.directory, has_spans=False)
    assert "add --stacks" in export(ergon, "folded")
    assert export(ergon, "folded", "--stacks") == ""
    assert stacks(ergon) == {"main;f": 3 * MS, "main": 2 * MS, "start;f": 8 * MS}
    assert draw(ergon) == {"all": 13 * MS, "main": 5 * MS, "start": 8 * MS, "f": 11 * MS}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--stacks", "has no stack samples"),
        ("--by thread", "--by is for '--format folded --stacks'"),
        ("--stacks --by function,line", "functions or lines, not both"),
        ("--stacks --by device", "a device has no stacks"),
        ("--stacks --ranks 0", "--ranks is for the timelines"),
    ],
)
def test_stacks_that_cannot_be_given_are_refused(ergon, options, cause):
    forge.Run(ergon.directory / "run").process().write()
    result = ergon("export", "run", "--format", "folded", "-o", "trace", *options.split())
    assert result.returncode == 2 and cause in result.stderr


def test_names_stay_apart_in_a_flame_graph(ergon):
    ergon.record(["b:top", *(f"{step}:{name}" for name in AWKWARD for step in "be"), "e:top"])
    export(ergon, "folded")
    leaves = {stack.split(";")[1]: value for stack, value in stacks(ergon).items() if ";" in stack}
    assert [unescape(frame) for frame in leaves] == AWKWARD
    found = draw(ergon)
    # It draws angle brackets as round ones.
    shown = {frame.translate(str.maketrans("<>", "()")): value for frame, value in leaves.items()}
    assert shown.items() <= found.items() and found["all"] == sum(stacks(ergon).values())
