"""How fast, and in how much memory, rocprofv3's CSV is imported and exported."""

from collections.abc import Iterator

from measure import Bench, Result, cost

DISPATCHES = 1_000_000
HEADER = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"


def timed(bench: Bench, *arguments: str) -> str:
    seconds, mib = cost([bench.binary, *arguments], bench.scratch)
    return f"{seconds:.1f} s, {mib:.0f} MiB"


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
