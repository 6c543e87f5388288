"""What sampling call stacks costs and finds, beside perf and py-spy."""

import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Bench, Result
from profilers import (
    CACHE,
    WATCHED,
    Profile,
    needed,
    perf_record,
    py_spy_record,
    remove_perf_maps,
    run_all,
    under_both,
    under_ergon,
    under_ergon_and_py_spy,
    under_perf,
)
from workers import Command, Unavailable, Worker, interleave, median_ratio

LENGTH = 1.0  # at 1, each program takes a few seconds
STARTS = 6
ROUNDS = 100
RANKS = 64

PROGRAMS = Path(__file__).resolve().with_name("profiled")
CONDA_PYTHON = CACHE / "pytorch-cpu/bin/python"
NO_NAME = re.compile(r"\+0x[0-9a-f]+$|^\[")


def scaled(count: int) -> str:
    return str(max(1, round(count * LENGTH)))


# Debian strips xz, Python and libtorch, so these are conda-forge's.
def xz(bench: Bench, size: int = 8 << 20) -> Command:
    (bench.scratch / "input").write_bytes(Path(needed("node")).read_bytes()[16 << 20 :][: int(scaled(size))])
    return [needed(CACHE / "xz/bin/xz"), "-T1", "-c", "input"]


def lammps(_: Bench) -> Command:
    script = PROGRAMS.parents[1] / "tests/programs/symbols/melt.lmp"
    return [needed("lmp"), "-in", script, "-var", "steps", scaled(1200), "-log", "none"]


def resnet(_: Bench, python: str | Path = CONDA_PYTHON, inferences: int = 120) -> Command:
    return [needed(python), PROGRAMS / "resnet18.py", scaled(inferences)]


def python_script(_: Bench, rounds: int = 200) -> Command:
    return [needed(CONDA_PYTHON), PROGRAMS / "reformat.py", scaled(rounds)]


def java(bench: Bench) -> Command:
    subprocess.run([needed("javac"), "-d", bench.scratch, PROGRAMS / "Words.java"], check=True)
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:+PreserveFramePointer"]
    return [needed("java"), *flags, "Words", scaled(500)]


def node(_: Bench) -> Command:
    return [needed("node"), "--perf-basic-prof", PROGRAMS / "words.js", scaled(200)]


WORKLOADS: dict[str, Callable[[Bench], Command]] = {
    "xz": xz,
    "LAMMPS": lammps,
    "ResNet-18": resnet,
    "Python": python_script,
    "Java": java,
    "Node": node,
}


def named_percent(profile: Profile) -> float:
    """Of the CPU time in user mode."""
    named = sum(count for name, count in profile.innermost.items() if not NO_NAME.search(name))
    return 100 * named / profile.innermost.total()


def hertz_of(ours: Profile) -> int:
    return round(ours.counts["on_cpu"] / ours.usage.program_s)


def last_word(name: str) -> str:
    """What the tools' spellings of a function share."""
    name = re.sub(r" \(\S+\)$", "", name)
    while (bare := re.sub(r"<[^<>]*>|\([^()]*\)| \[.*| /.*", "", name)) != name and bare:
        name = bare
    name = re.sub(r"\.(isra|constprop|part|cold|lto_priv|_omp_fn).*", "", name).replace("memmove", "memcpy")
    words = re.findall(r"[A-Za-z0-9]\w*", name)
    return str(words[-1]) if words else name


def agreement(measure: str, ours: Profile, theirs: Profile, anywhere: bool = False) -> Result:
    """The largest gap among the peer's ten busiest functions. The runs differ, so it includes chance."""
    shares: list[dict[str, float]] = []
    for profile in (ours, theirs):
        merged: Counter[str] = Counter()
        for name, count in (profile.anywhere if anywhere else profile.innermost).items():
            word = last_word(name)
            merged[word] = max(merged[word], count) if anywhere else merged[word] + count
        whole = profile.innermost.total() + (profile.in_kernel if anywhere else 0)
        shares.append({word: 100 * n / whole for word, n in merged.most_common()})
    # ergon shows the functions that an interpreter runs in its place. JS is V8's for one with no name.
    unlike = ("unknown", "PyEval_EvalFrameDefault", "Interpreter", "JS")
    busiest = [word for word in shares[1] if word not in unlike][:10]
    worst = max(busiest, key=lambda word: abs(shares[0].get(word, 0) - shares[1][word]))
    our, their = shares[0].get(worst, 0), shares[1][worst]
    return Result(
        measure, f"within {abs(our - their):.1f} points ({worst[:30]}: {our:.1f}% against {their:.1f})"
    )


def own_time(measure: str, ours: Profile, more: str = "") -> Result:
    percent = ours.usage.percent
    return Result(measure, f"{percent:.2f}% of {ours.usage.program_s:.1f} s{more}", "under 2%", percent < 2)


def beside_perf(bench: Bench, name: str, program: Command) -> Iterator[Result]:
    ours = under_ergon(bench, program)
    hertz = hertz_of(ours)
    theirs = under_perf(bench, program, hertz)
    named = named_percent(ours)
    value = f"{named:.1f}% (perf: {named_percent(theirs):.1f}%)"
    yield Result(f"{name}: time with a name", value, "at least 95%", named >= 95)
    yield own_time(
        f"{name}: ergon's CPU time", ours, f" at {hertz} Hz (perf record: {theirs.usage.percent:.2f}%)"
    )
    ratio = theirs.usage.wait_s / ours.usage.wait_s
    value = (
        f"{ratio:.1f} x sooner ({ours.usage.wait_s * 1e3:,.0f} ms against {theirs.usage.wait_s * 1e3:,.0f})"
    )
    yield Result(f"{name}: exit to table", value, "at least 5 x", ratio >= 5)
    ratio = theirs.size / ours.size
    value = f"{ratio:,.0f} x smaller ({ours.size >> 10:,} KiB against {theirs.size >> 10:,})"
    yield Result(f"{name}: size of the run", value, "at least 100 x", ratio >= 100)
    if name == "ResNet-18":
        size = under_ergon(bench, program, options=["--hooks=none"]).size
        yield Result(
            f"{name}: without operators' spans", f"{theirs.size / size:,.0f} x smaller ({size >> 10:,} KiB)"
        )
    if name == "Python":
        longer = python_script(bench, 2000)
        yield own_time(f"{name}: CPU time in a long run", under_ergon(bench, longer))
        yield agreement(f"{name}: shares, and py-spy's", *under_ergon_and_py_spy(bench, longer), True)
    else:
        yield agreement(f"{name}: shares, and perf's", *under_both(bench, program))


def stacks(bench: Bench) -> Iterator[Result]:
    for name, make in WORKLOADS.items():
        try:
            yield from beside_perf(bench, name, make(bench))
        except Unavailable as reason:
            yield Result(name, f"skipped: {reason}")
    remove_perf_maps(bench.scratch)


def stacks_resnet(bench: Bench) -> Iterator[Result]:
    for source, python in (("Debian", Path(sys.executable)), ("conda-forge", CONDA_PYTHON)):
        short = under_ergon(bench, resnet(bench, python))
        whole = 100 * (1 - (short.counts["broken"] + short.counts["lost"]) / short.counts["on_cpu"])
        value = f"{whole:.1f}% of {short.counts['on_cpu']:,} samples"
        yield Result(f"ResNet-18, {source}: whole stacks", value, "at least 97%", whole >= 97)
        mib = short.usage.node_mib
        yield Result(f"ResNet-18, {source}: memory", f"{mib:.0f} MiB", "under 150 MiB", mib < 150)
    remove_perf_maps(bench.scratch)


def stacks_memory(bench: Bench) -> Iterator[Result]:
    """It rises when a package's lines are read, and when the first detail is archived after a minute."""
    ours = under_ergon(bench, resnet(bench, inferences=14000))
    remove_perf_maps(bench.scratch)
    peaks = ours.usage.node_peaks
    moments = [peaks[(len(peaks) - 1) // part] for part in (40, 10, 3, 1)]
    value = ", ".join(f"{mib:.0f} MiB at {seconds:.0f} s" for seconds, mib in moments)
    is_flat = moments[-1][1] <= 1.1 * moments[-2][1]
    yield Result("ResNet-18: memory in a long run", value, "the last two within 10%", is_flat)
    yield own_time("ResNet-18: CPU time in a long run", ours)


def stacks_slowdown(bench: Bench) -> Iterator[Result]:
    """Each start lasts about two seconds of CPU time, when the default rate is at its highest."""
    hertz = hertz_of(under_ergon(bench, python_script(bench)))
    slowdowns: dict[str, list[float]] = {}
    for start in range(STARTS):
        profilers: dict[str, Command] = {
            "plain": [],
            "ergon": bench.launched(f"run{start}", []),
            "ergon, perf refused": [
                bench.build / "bench/refuse_perf",
                *bench.launched(f"refused{start}", []),
            ],
            f"perf at {hertz} Hz": perf_record(hertz),
            f"py-spy at {hertz} Hz": py_spy_record(hertz),
            "plain again": [],
        }
        quiet = ["sh", "-c", 'exec "$@" 3>&1 >/dev/null 2>&1', "sh"]
        script: Command = [CONDA_PYTHON, PROGRAMS / "reformat.py"]
        workers = {name: Worker([*quiet, *tool, *script], "") for name, tool in profilers.items()}
        times = interleave(workers, ROUNDS, bench.scratch)
        for name in list(times)[1:]:
            slowdowns.setdefault(name, []).append(100 * (median_ratio(times[name], times["plain"]) - 1))
    for name, values in slowdowns.items():
        mean = statistics.mean(values)
        margin = 2.57 * statistics.stdev(values) / len(values) ** 0.5  # Student's t for 95% and 6 starts
        result = Result(f"slowdown, {name}", f"{mean:+.2f}% +- {margin:.2f}")
        if name == "ergon":
            result.target, result.met = "under 1%", mean < 1
        yield result


def stacks_refused(bench: Bench) -> Iterator[Result]:
    for name in ("xz", "Python"):
        program = WORKLOADS[name](bench)
        ours = under_ergon(bench, program, [bench.build / "bench/refuse_perf"])
        named = named_percent(ours)
        yield Result(f"{name}, perf refused: with a name", f"{named:.1f}%", "at least 95%", named >= 95)
        yield own_time(f"{name}, perf refused: CPU time", ours, f" at {hertz_of(ours)} Hz")
        yield agreement(f"{name}, perf refused: shares", ours, under_ergon(bench, program))


def stacks_ranks(bench: Bench) -> Iterator[Result]:
    """The ranks may lock 64 KiB, as on older systems. Root gives up its right to lock more."""
    limited = ["prlimit", "--memlock=65536", *["setpriv", "--bounding-set=-ipc_lock"] * (os.geteuid() == 0)]
    command = [*limited, *bench.launched("run", [], *WATCHED, *xz(bench, 1 << 20))]
    job = {"OMPI_COMM_WORLD_SIZE": str(RANKS), "PMIX_NAMESPACE": "bench"}
    ranks = [(command, job | {"OMPI_COMM_WORLD_RANK": str(rank)}) for rank in range(RANKS)]
    usage = run_all(bench.scratch, ranks)
    report = bench.report("run", "--by", "rank,function")
    sampled = len(
        {row["rank"] for row in report["rows"] if row["function"].startswith("lzma") and row["total"]}
    )
    counts = report["run"]["samples"]
    value = (
        f"{sampled} sampled by {usage.node_processes} process, {counts['lost']} of {counts['on_cpu']:,} lost"
    )
    yield Result(f"{RANKS} ranks of xz", value, "all", sampled == RANKS and not counts["lost"])
    value = f"{usage.percent:.1f}% of {usage.program_s:.0f} s, {usage.node_mib:.0f} MiB"
    yield Result(f"{RANKS} ranks: ergon's time and memory", value)
