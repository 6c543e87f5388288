"""Runs a command under limits of time and memory that hold for every process that it starts.

Memory is watched and not set with a resource limit: ASan and thread stacks reserve far more than they use,
and ergon adapts to such a limit."""

import os
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

# With pytest's own variable, this marks the processes of one test, also those whose parent has ended.
os.environ["PYTEST_PID"] = str(os.getpid())
MARKS = ("PYTEST_PID", "PYTEST_CURRENT_TEST")


def tree(root):
    """The KiB held by each live process: `root`, those with this test's marks, and their descendants."""
    marks = {f"{name}={os.environ.get(name)}".encode() for name in MARKS}
    found, parents, sizes = {root}, {}, {}
    for place in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            pid, status = int(place.name), (place / "status").read_bytes()
            if b"\nState:\tZ" not in status or b"\nThreads:\t1\n" not in status:
                parents[pid] = int(re.search(rb"\nPPid:\s*(\d+)", status)[1])
                sizes[pid] = sum(map(int, re.findall(rb"\nRss(?:Anon|Shmem):\s*(\d+)", status)))
                if marks <= set((place / "environ").read_bytes().split(b"\0")):
                    found.add(pid)
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return {pid: sizes[pid] for pid in found if pid in sizes}


def run(command, *, timeout, memory_mib, input=None, check=False, capture_output=False, **options):
    """As subprocess.run(). Past either limit it kills the whole tree, and raises."""
    if capture_output:
        options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    if input is not None:
        options["stdin"] = subprocess.PIPE
    deadline = time.monotonic() + timeout
    ended, faults = threading.Event(), []

    def members():
        # Once it has been waited for, its pid may be another's.
        return tree(process.pid if process.returncode is None else None)

    def kill():
        for _ in range(100):
            if not (pids := members()):
                return
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)

    def watch():
        while not faults and not ended.wait(0.5):
            if time.monotonic() > deadline:
                faults.append(f"ran for more than {timeout} s")
            elif (mib := sum(members().values()) >> 10) > memory_mib:
                faults.append(f"took {mib} MiB, and may take {memory_mib}")
        if faults:
            kill()

    with subprocess.Popen(command, **options) as process:
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            # An orphan with no marks could keep the pipes open. Without pipes, a timeout makes it poll.
            has_pipes = process.stdout or process.stderr
            output = process.communicate(input, timeout + 10 if has_pipes else None)
        except BaseException:
            kill()
            raise
        finally:
            ended.set()
            watcher.join()
    assert not faults, f"{command} {faults[0]}; it printed {output}"
    result = subprocess.CompletedProcess(command, process.returncode, *output)
    if check:
        result.check_returncode()
    return result
