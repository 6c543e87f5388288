"""What the node process costs while it samples."""

import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from measure import Bench, Result

SETTLING_S = 5  # longer than the sensors may take to open
MEASURED_S = 8


def make_two_sockets(root: Path) -> None:
    """The sensors of a server with 256 CPUs, in plain files."""
    files = {f"devices/system/cpu/cpufreq/policy{cpu}/scaling_cur_freq": "2400000" for cpu in range(256)}
    for package in range(2):
        for suffix, name in (("", f"package-{package}"), (":0", "core"), (":1", "dram")):
            zone = f"class/powercap/intel-rapl:{package}{suffix}"
            files |= {f"{zone}/name": name, f"{zone}/energy_uj": "0"}
        files |= {f"class/net/eth{package}/statistics/{way}_bytes": "0" for way in ("rx", "tx")}
        files |= {
            f"class/infiniband/ib{package}/ports/1/counters/port_{w}_data": "0" for w in ("rcv", "xmit")
        }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"{text}\n")


def find_node_process(run: Path) -> int:
    """A process's directory is named after its pid, and only the sampler has segments when `cat` is run."""
    segment = next(run.glob("*/*/*.seg"), None)
    if not segment:
        raise RuntimeError("the sampler has written nothing")
    return int(segment.parent.name.split(".")[0])


def cpu_seconds(pid: int) -> float:
    """Of all its threads, on the clock that clock_getcpuclockid() gives."""
    return time.clock_gettime(~pid << 3 | 2)


def share_of_a_core(pid: int) -> float:
    """In percent."""
    start_s = cpu_seconds(pid)
    time.sleep(MEASURED_S)
    return 100 * (cpu_seconds(pid) - start_s) / MEASURED_S


def measure_share(bench: Bench, measure: str, output: str, environment: dict[str, str]) -> Result:
    command = bench.launched(output, ["--sample", "--no-archive", "--no-stacks"], "cat")
    with subprocess.Popen(command, cwd=bench.scratch, env=os.environ | environment, stdin=subprocess.PIPE):
        time.sleep(SETTLING_S)
        share = share_of_a_core(find_node_process(bench.scratch / output))
    channels = len(bench.report(output).get("telemetry", []))
    return Result(measure, f"{share:.2f}% of a core, {channels} channels", "under 0.25%", share < 0.25)


def measure_floor(bench: Bench, measure: str, files: Iterable[Path]) -> Result:
    command = [bench.program("wakeups"), *files]
    with (
        (bench.scratch / "readings").open("w") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as process,
    ):
        time.sleep(0.2)
        return Result(measure, f"{share_of_a_core(process.pid):.2f}% of a core")


def sampler(bench: Bench) -> Iterator[Result]:
    yield measure_share(bench, "sampler, this machine's sensors", "own", {})
    root = bench.scratch / "sys"
    make_two_sockets(root)
    yield measure_share(bench, "sampler, a two-socket fixture", "fixture", {"ERGON_SYSFS_ROOT": str(root)})
    yield measure_floor(
        bench, "  a bare loop over its energy counters", root.glob("class/powercap/*/energy_uj")
    )
    yield measure_floor(bench, "  a bare loop that only wakes", [])
