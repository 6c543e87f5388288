"""How fast, and in how much memory, rocprofv3's CSV is imported and exported."""

import subprocess
import time
from collections.abc import Iterator

from measure import Bench, Result

DISPATCHES = 1_000_000
HEADER = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"

# A child's peak starts at that of the process that forks it, which must therefore be small.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def timed(bench: Bench, *arguments: str) -> str:
    command = ["/usr/bin/python3", "-S", "-c", PEAK, str(bench.build / "bin/ergon"), *arguments]
    start = time.perf_counter()
    peak_kib = int(subprocess.check_output(command, cwd=bench.scratch))
    return f"{time.perf_counter() - start:.1f} s, {peak_kib / 1024:.0f} MiB"


def import_and_export(bench: Bench) -> Iterator[Result]:
    with (bench.scratch / "counters.csv").open("w") as file:
        file.write(HEADER)
        for n in range(1, DISPATCHES + 1):
            start_ns = 3_200_098_838_431_081 + 1001 * n
            times = f"{start_ns},{start_ns + 9}"
            for counter in ("AB", "CD")[n % 2]:
                file.write(f'{n},"Agent 1","k{n % 7}(float*)","{counter}",{n % 999}.000000,{times}\n')
    yield Result("import of 2 million rows", timed(bench, "import", "-o", "imported", "counters.csv"))
    yield Result(
        "their export", timed(bench, "export", "imported", "--format", "rocprof-csv", "-o", "exported")
    )
    assert (bench.scratch / "exported/kernel_trace.csv").exists()
