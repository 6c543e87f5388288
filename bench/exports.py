"""How fast a timeline is written, beside babeltrace2 decoding as many events."""

import shutil
import subprocess
from collections.abc import Iterator

import lttng
from measure import EVENTS, Bench, Result, cost
from workers import Command, Unavailable

SPANS = 10_000_000
REPEATS = 3


def export(bench: Bench, run: str, form: str, output: str) -> tuple[float, float, str]:
    """Millions of spans a second in the median of the repeats, peak MiB, and both in words."""
    command: Command = [bench.binary, "export", run, "--format", form, "-o", output]
    costs = []
    for _ in range(REPEATS):
        costs.append(cost(command, bench.scratch))
        size = (bench.scratch / output).stat().st_size / SPANS
        if size < 1:
            raise RuntimeError("the trace is too small to hold every span")
        (bench.scratch / output).unlink()
    rate, mib = SPANS / sorted(costs)[REPEATS // 2][0] / 1e6, max(mib for _, mib in costs)
    return rate, mib, f"{rate:.1f} M spans/s, {mib:.0f} MiB, {size:.0f} B a span"


def babeltrace(bench: Bench) -> float:
    """Millions of spans a second, each two events with no counts. It decodes them and writes nothing."""
    if not shutil.which("babeltrace2"):
        raise Unavailable("babeltrace2 is missing")
    with lttng.recording(bench.scratch, []):
        bench.ask_once([bench.program("lttng")], f"{SPANS} 0", lttng.ENVIRONMENT)
    counter = ["babeltrace2", "lttng", "--component=sink.utils.counter", "--params=step=+0"]
    if f" {2 * SPANS} Event messages" not in subprocess.check_output(counter, cwd=bench.scratch, text=True):
        raise RuntimeError("LTTng's trace does not hold every event")
    times = [
        cost(["babeltrace2", "lttng", "--output-format=dummy"], bench.scratch)[0] for _ in range(REPEATS)
    ]
    return SPANS / sorted(times)[REPEATS // 2] / 1e6


def timelines(bench: Bench) -> Iterator[Result]:
    for run, events, words in (("counted", EVENTS, "four events"), ("timed", ["time"], "time only")):
        bench.ask_once(bench.profiled(events, bench.program("ergon"), output=run), f"{SPANS} 0")
        if bench.recorded_spans(run) != SPANS:
            raise RuntimeError("the run does not hold every span")
        rate, mib, value = export(bench, run, "perfetto", "trace")
        yield Result(f"Perfetto export, {words}", value, "5 M/s, 128 MiB", rate >= 5 and mib < 128)
    yield Result("Perfetto export, four events, gzip", export(bench, "counted", "perfetto", "trace.gz")[2])
    yield Result("Chrome export, four events", export(bench, "counted", "chrome", "trace")[2])
    peer = babeltrace(bench)
    yield Result("babeltrace2 decoding, time only", f"{peer:.1f} M spans/s (the export: {rate / peer:.1f} x)")
