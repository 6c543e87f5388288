"""A program that forks, execs or leaves orphans goes on as it would, and each process is counted once."""

import errno
import os
import sys
import time

import pytest
from hooks.test_pytorch import SYSTEM, require
from runtimes import NO_LEAK_CHECK
from situations import EVERYTHING, assert_clean, assert_work, record, unharmed, unsanitized
from support import exact_faults

SOFTWARE = "task-clock,page-faults,context-switches"
CHILDREN = 12


@pytest.mark.parametrize("way", ["fork_exit", "fork__exit", "fork_exec", "vfork", "posix_spawn", "system"])
def test_children_of_a_parent_whose_threads_are_inside_ergon(ergon, way):
    report = unharmed(ergon, f"processes children {way}")
    assert_work(report, parent=1, child=CHILDREN, **({"before_exec": CHILDREN} if way == "fork_exec" else {}))
    assert (report.calls["around"], report.calls["busy"]) == (1, 2000)
    assert_clean(report)


@pytest.mark.parametrize(
    "way", ["execl", "execlp", "execle", "execv", "execvp", "execvpe", "execve", "fexecve"]
)
def test_an_exec_fails_and_succeeds_as_it_would_and_is_no_crash(ergon, way):
    report = unharmed(ergon, f"processes exec {way}", ["-e", "page-faults"], status=3)
    assert_work(report, before_exec=2, child=1)
    assert_clean(report)


@pytest.mark.parametrize("situation", ["failed_exec", "killed_child"])
def test_a_sudden_end_between_spans_loses_nothing(ergon, situation):
    report = unharmed(ergon, f"processes {situation}")
    assert report.run["complete"]
    assert list(report.calls.values()) == [1]


def open_once_read(fifo):
    deadline = time.monotonic() + 60
    while True:
        try:
            return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            assert error.errno == errno.ENXIO and time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.parametrize("way", ["daemon", "double_fork", "orphan"])
def test_the_launcher_does_not_wait_for_an_orphan_which_goes_on_recording(ergon, way):
    go, gone = ergon.directory / "go", ergon.directory / "gone"
    os.mkfifo(go)
    os.mkfifo(gone)
    with open(os.open(gone, os.O_RDONLY | os.O_NONBLOCK), "rb") as lifeline:
        result = record(ergon, ["processes", way, go, gone])
        os.close(open_once_read(go))
        os.set_blocking(lifeline.fileno(), True)
        lifeline.read()
    assert (result.returncode, result.stdout) == (0, "")
    report = ergon.report()
    assert_work(report, parent=1, orphan=1, orphans_thread=1)
    assert report.calls["many"] == 100_000
    assert report.run["complete"], report.warnings


def test_a_forked_child_records_its_own_spans_once(ergon):
    report = ergon.profile(
        "b:early e:early b:around ab:0:job fork [ b:child e:child ae:0 e:around ] wait ae:0 e:around"
    )
    assert report.calls == {"early": 1, "around": 1, "child": 1, "job": 1}
    assert (report.run["processes"], report.run["complete"], report.warnings) == (2, True, [])


@unsanitized("does not survive such a fork itself")
def test_a_child_forked_without_the_handlers_runs_on_and_is_recorded(ergon):
    spans = "repeat:1000 [ b:a e:a ]"
    report = ergon.profile(
        f"b:outer {spans} rawfork [ {spans} names:3 pause e:outer ] wait e:outer", SOFTWARE
    )
    assert (report.calls, report.warnings) == (
        {"outer": 1, "a": 2000, "name0": 1, "name1": 1, "name2": 1},
        [],
    )


@exact_faults
def test_a_fork_leaves_the_parent_no_faults_of_ergons(ergon):
    """The span `warm` takes the faults of the program's data. A deep call can still meet its stack."""
    report = ergon.profile(
        "b:a e:a repeat:5 [ fork [ ] wait b:warm e:warm b:a repeat:600 [ b:b ] repeat:600 [ e:b ] e:a ]"
    )
    assert report["a", "page-faults"]["min"] == 0


POOL = """
import ctypes, multiprocessing, sys

def square(number):
    library = ctypes.CDLL(sys.argv[2])
    unit = library.ergon_name(b"square")
    library.ergon_begin(unit)
    library.ergon_end(unit)
    return number * number

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2, maxtasksperchild=7) as pool:
        print(sum(pool.map(square, range(20), 1)))
"""


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_workers_of_multiprocessing_are_no_crashes(ergon, method):
    (ergon.directory / "pool.py").write_text(POOL)
    python = [sys.executable, "pool.py", method, ergon.build / "lib" / "libergon.so"]
    result = ergon("run", "-q", "-o", "run", *EVERYTHING, "--", *python, env=NO_LEAK_CHECK)
    assert (result.returncode, result.stdout) == (0, "2470\n"), result.stderr
    report = ergon.report()
    assert report.calls == {"square": 20}
    assert_clean(report)


LOADER = """
import torch

class Items(torch.utils.data.Dataset):
    def __len__(self):
        return 24

    def __getitem__(self, index):
        return torch.tensor([index]).neg()

loader = torch.utils.data.DataLoader(Items(), batch_size=4, num_workers=2)
print([sum(batch.square().sum().item() for batch in loader) for epoch in range(2)])
"""


def test_dataloader_workers_are_counted_and_are_no_crashes(ergon):
    require(ergon, "torch")
    result = ergon("run", "-q", "-o", "run", *EVERYTHING, "--", SYSTEM, "-c", LOADER, env=NO_LEAK_CHECK)
    assert (result.returncode, result.stdout) == (0, "[4324, 4324]\n"), result.stderr
    report = ergon.report()
    assert (report.calls["aten::neg"], report.calls["aten::square"], report.run["processes"]) == (48, 12, 5)
    assert_clean(report)
