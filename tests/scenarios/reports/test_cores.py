"""A report is the same on one core as on several."""

import os
import struct

import forge
import pytest
from warning_codes import find_warnings

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")

VIEWS = ("unit", "path", "thread", "phase", "rank", "node")


def assert_same_on_one_core(ergon, views=VIEWS):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for view in views:
        command = [ergon.binary, "report", "run", "--by", view, "--format", "json"]
        alone, together = ergon.execute(*one_core, *command), ergon.execute(*command)
        assert (alone.returncode, alone.stdout) == (0, together.stdout), view


@pytest.mark.parametrize("events", [["-e", "task-clock,page-faults"], ["-g", "page-faults", "-g", "cs"]])
def test_threads_and_processes(ergon, events):
    work = "b:outer repeat:2000 [ b:a b:a e:a e:a b:b touch:1 e:b ] e:outer"
    script = f"phase:one fork [ {work} ] wait thread [ {work} ] thread [ {work} ] join phase:two {work}"
    ergon.record(script, None, ["--no-archive", *events])
    assert ergon.report().calls == {"outer": 4, "a": 16000, "b": 8000}
    assert_same_on_one_core(ergon)


@pytest.fixture
def segments(ergon):
    """Those of one thread, each of several blocks."""
    inner = "b:middle repeat:100000 [ b:a b:a e:a e:a ] touch:5 e:middle"
    script = f"b:outer repeat:4 [ {inner} sleep:100 ] e:outer"
    ergon.record(script, "task-clock,page-faults", ["--no-archive", "--no-stacks", "--segment-size", "1M"])
    paths = sorted(ergon.directory.glob("run/*/*/0-*.seg"))
    assert len(paths) >= 3
    return paths


def test_spans_that_stay_open_over_many_segments(ergon, segments):
    assert ergon.report().calls == {"outer": 1, "middle": 4, "a": 800_000}
    assert_same_on_one_core(ergon, ["path"])


def test_a_damaged_segment_is_told_of_once(ergon, segments):
    content = bytearray(segments[1].read_bytes())
    blocks = [0]
    while blocks[-1] < len(content):
        blocks.append(blocks[-1] + 16 + struct.unpack_from("<I", content, blocks[-1] + 8)[0])
    for number in (1, 3):
        content[blocks[number] + 100] ^= 1
    segments[1].write_bytes(content)
    lost = blocks[2] - blocks[1] + blocks[4] - blocks[3]
    (warning,) = ergon.report().warned("*", file=".seg")
    assert find_warnings([warning], "file-damaged", file="0-1.seg", bytes=lost)
    assert_same_on_one_core(ergon, ["path"])


def test_a_missing_segment_is_told_of_once(ergon, segments):
    segments[1].unlink()
    (warning,) = ergon.report().warned("*", file=".seg")
    assert find_warnings([warning], "segment-missing", file="0-1.seg")
    assert_same_on_one_core(ergon, ["path"])


def test_hosts(ergon):
    run = forge.Run(ergon.directory / "run")
    for rank in range(12):
        process = run.process(f"node{rank // 2}", rank=rank, size=12)
        for unit in range(rank + 1):
            process.span(f"unit{unit}", 1000 * (rank + 1))
        process.write()
    assert ergon.report().calls == {f"unit{unit}": 12 - unit for unit in range(12)}
    assert_same_on_one_core(ergon)
