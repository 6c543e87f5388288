"""A report is the same on one core as on several."""

import os

import forge
import pytest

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


def test_spans_that_stay_open_over_many_segments(ergon):
    inner = "b:middle repeat:100000 [ b:a b:a e:a e:a ] touch:5 e:middle"
    script = f"b:outer repeat:4 [ {inner} sleep:100 ] e:outer"
    ergon.record(script, "task-clock,page-faults", ["--no-archive", "--segment-size", "1M"])
    assert len(list(ergon.directory.glob("run/*/*/0-*.seg"))) >= 3
    assert ergon.report().calls == {"outer": 1, "middle": 4, "a": 800_000}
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
