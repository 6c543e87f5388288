"""Runs a program under ergon, perf or py-spy, and tells what each cost and found."""

import ctypes
import os
import re
import shutil
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from measure import Bench
from workers import Command, Unavailable

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ergon"
PR_SET_CHILD_SUBREAPER = 36

# No tool may fetch symbols.
VARIABLES = {"DEBUGINFOD_URLS": ""}

# perf can name oneDNN's kernels only from a perf map.
FOR_PERF = ["env", "ONEDNN_JIT_PROFILE=2", "DNNL_JIT_PROFILE=2"]

# It notes the program's pid, when it ended, and its CPU time.
WATCHED = ["bash", "-c", '"$@" >/dev/null & wait $! && { echo $EPOCHREALTIME; times; } >$!.ended', "watched"]


@dataclass
class Usage:
    """The profiler's processes, apart from the program's."""

    own_s: float = 0
    program_s: float = 0
    node_mib: float = 0
    node_processes: int = 0
    wait_s: float = 0  # from the program's exit to the profiler's
    node_peaks: list[tuple[float, float]] = field(default_factory=list)  # seconds, and MiB until then

    @property
    def percent(self) -> float:
        return 100 * self.own_s / self.program_s


@dataclass
class Profile:
    usage: Usage
    size: int = 0
    counts: dict[str, int] = field(default_factory=dict)  # ergon's, of samples
    innermost: Counter[str] = field(default_factory=Counter)  # by function, in user mode
    anywhere: Counter[str] = field(default_factory=Counter)  # with the kernel's work for them
    in_kernel: int = 0


def needed(program: str | Path) -> str:
    if found := shutil.which(program):
        return str(found)
    raise Unavailable(f"{program} is missing")


def children(pid: int) -> set[int]:
    return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def note_peaks(
    parents: list[int], peaks: dict[int, list[tuple[float, float]]], done: threading.Event
) -> None:
    """Of each node process, in MiB. Its parent is an `ergon run`, or this process once that has ended."""
    start = time.monotonic()
    while not done.wait(0.02 * len(parents)):
        for parent in parents:
            with suppress(OSError):
                for child in children(parent):
                    status = Path(f"/proc/{child}/status").read_text()
                    if peak := re.search(r"^Name:\sergon-node$.*^VmHWM:\s*(\d+)", status, re.M | re.S):
                        peaks.setdefault(child, []).append((time.monotonic() - start, int(peak[1]) / 1024))


def remove_perf_maps(directory: Path) -> None:
    """Those of the programs that were last WATCHED."""
    for old in directory.glob("*.ended"):
        old.unlink()
        Path(f"/tmp/perf-{old.stem}.map").unlink(missing_ok=True)


def run_all(directory: Path, commands: Iterable[tuple[Command, Mapping[str, str]]]) -> Usage:
    """Runs profilers at once. Their own CPU time is all that the WATCHED programs did not use."""
    remove_perf_maps(directory)
    others = children(os.getpid())
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with (directory / "output").open("w") as output:
        processes = [
            subprocess.Popen(
                command, cwd=directory, env={**os.environ, **VARIABLES, **more}, stdout=output, stderr=output
            )
            for command, more in commands
        ]
    peaks: dict[int, list[tuple[float, float]]] = {}
    done = threading.Event()
    watcher = threading.Thread(
        target=note_peaks, args=([os.getpid(), *(p.pid for p in processes)], peaks, done)
    )
    watcher.start()
    used = []
    for process in processes:
        _, process.returncode, resources = os.wait4(process.pid, 0)
        used.append(resources)
    ended = time.time()
    done.set()
    watcher.join()
    for orphan in children(os.getpid()) - others:
        resources = os.wait4(orphan, 0)[2]
        used += [resources] * (orphan in peaks)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    if any(process.returncode for process in processes):
        raise Unavailable(f"{processes[0].args!s} failed: {(directory / 'output').read_text()[-300:]}")
    notes = [path.read_text().replace(",", ".") for path in directory.glob("*.ended")]
    program_s = sum(60 * int(m) + float(s) for m, s in re.findall(r"(\d+)m([\d.]+)s", "".join(notes)))
    own_s = sum(each.ru_utime + each.ru_stime for each in used) - program_s
    wait_s = ended - max((float(note.split()[0]) for note in notes), default=ended)
    largest = max(peaks.values(), key=lambda each: each[-1][1], default=[(0.0, 0.0)])
    return Usage(own_s, program_s, largest[-1][1], len(peaks), wait_s, largest)


def run_perf(bench: Bench, command: str) -> str:
    arguments = ["perf", *command.split(), "-i", "perf.data"]
    done = subprocess.run(arguments, cwd=bench.scratch, env=os.environ | VARIABLES, capture_output=True)
    done.check_returncode()
    return done.stdout.decode(errors="replace")


def under_ergon(bench: Bench, program: Command, prefix: Command = (), options: Command = ()) -> Profile:
    run = bench.scratch / "run"
    shutil.rmtree(run, ignore_errors=True)
    command = [*prefix, bench.binary, "run", "-o", run, *options, "--", *WATCHED, *program]
    profile = Profile(run_all(bench.scratch, [(command, {})]))
    profile.size = sum(path.stat().st_size for path in run.rglob("*") if path.is_file())
    report = bench.report("run", "--by", "function")
    profile.counts = report["run"].get("samples", {})
    if not profile.counts.get("on_cpu"):
        raise Unavailable("ergon took no stack samples")
    for row in report["rows"]:
        if row["metric"] == "task-clock" and row["function"] not in ("[all]", "[kernel]"):
            profile.innermost[row["function"]] += row["self"] or 0
            profile.anywhere[row["function"]] += row["total"] or 0
        elif row["metric"] == "task-clock" and row["function"] == "[kernel]":
            profile.in_kernel = row["self"]
    return profile


def perf_record(hertz: int, more: str = "--call-graph dwarf") -> Command:
    """With -N it does not copy each binary into its cache, which would take seconds with libtorch."""
    options = f"-q -N -o perf.data -e cpu-clock:u -F {hertz} {more}"
    return [*FOR_PERF, needed("perf"), "record", *options.split(), "--"]


def perf_functions(bench: Bench) -> Counter[str]:
    return Counter(re.findall(r"^ *[0-9a-f]+ (.+)$", run_perf(bench, "script -G -F ip,sym"), re.MULTILINE))


def under_perf(bench: Bench, program: Command, hertz: int) -> Profile:
    """Its report is told not to look for inlined functions, which can take minutes."""
    usage = run_all(bench.scratch, [([*perf_record(hertz), *WATCHED, *program], {})])
    start = time.time()
    run_perf(bench, "report --stdio --no-inline")
    usage.wait_s += time.time() - start
    return Profile(usage, (bench.scratch / "perf.data").stat().st_size, innermost=perf_functions(bench))


def under_both(bench: Bench, program: Command) -> tuple[Profile, Profile]:
    """ergon and perf watch the same execution, since a JIT inlines differently in each."""
    ours = under_ergon(bench, program, perf_record(1009, ""), ["--stacks=997"])
    return ours, Profile(ours.usage, innermost=perf_functions(bench))


def py_spy_record(hertz: int) -> Command:
    options = f"-r {hertz} -f raw -o py-spy.txt --nolineno"
    return [needed(CACHE / "py-spy/bin/py-spy"), "record", *options.split(), "--"]


def under_ergon_and_py_spy(bench: Bench, program: Command) -> tuple[Profile, Profile]:
    """They watch the same execution. Far above its default rate, py-spy overstates deep stacks."""
    attach = '(sleep 0.3; "$0" record -f raw -o py-spy.txt --nolineno -p "$(cat pid)") & "$@"; wait'
    noted = ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *program]
    ours = under_ergon(bench, noted, ["sh", "-c", attach, needed(CACHE / "py-spy/bin/py-spy")])
    profile = Profile(Usage())
    for line in (bench.scratch / "py-spy.txt").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        functions = [frame.partition(" (")[0] for frame in stack.split(";")]
        profile.innermost[functions[-1]] += int(count)
        profile.anywhere.update(dict.fromkeys(functions, int(count)))
    return ours, profile
