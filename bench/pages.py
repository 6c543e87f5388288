"""How large the HTML report of a large run is, and what it costs to write."""

import subprocess
from collections.abc import Iterator

from measure import EVENTS, Bench, Result, cost
from reports import NODES, RANKS_PER_NODE, clone_node, record_node

MANY_SPANS = 100_000_000
MANY_UNITS = 1_000_000
DEPTH = 10_000


def export(bench: Bench, measure: str, run: str, spans: int) -> Result:
    page = bench.scratch / f"{run}.html"
    seconds, mib = cost([bench.binary, "export", run, "--format", "html", "-o", page], bench.scratch)
    if f'"spans":{spans},' not in page.read_text(encoding="utf-8"):
        raise RuntimeError("the page does not hold every span")
    size = page.stat().st_size / 2**20
    value = f"{size:.2f} MiB, in {seconds:.2f} s and {mib:.0f} MiB"
    return Result(f"HTML, {measure}", value, "under 5 MiB, in under 300 MiB", size < 5 and mib < 300)


def html(bench: Bench) -> Iterator[Result]:
    command = bench.profiled(EVENTS, bench.program("ergon"), output="long", options=["--sample"])
    bench.ask_once(command, f"{MANY_SPANS} 0")
    yield export(bench, f"{MANY_SPANS:,} spans", "long", MANY_SPANS)

    for run, measure, units, depth in (
        ("wide", f"{MANY_UNITS:,} units", MANY_UNITS, 4),
        ("deep", f"paths {DEPTH:,} deep", 10 * DEPTH, DEPTH),
    ):
        command = bench.profiled(EVENTS, bench.program("paths"), str(units), str(depth), output=run)
        subprocess.run(command, cwd=bench.scratch, check=True)
        yield export(bench, measure, run, units)

    record_node(bench)
    clone_node(bench, "job", NODES)
    yield export(
        bench, f"{NODES:,} nodes of {RANKS_PER_NODE} ranks", "job", NODES * bench.recorded_spans("node")
    )
