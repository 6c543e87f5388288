"""Forges runs with chosen costs, and reads what `ergon diff` makes of them."""

import json

from forge import Run, fields
from support import Report

MACHINE = 22


def forge_run(
    directory, units, host="a", machine=("x86_64", "Chip", 4, "6.1"), ending=1, kernel=None, **place
):
    """`units` gives the ns of each unit's span, or a list of them. 'a/b' is b inside a."""
    process = Run(directory).process(host, **place)
    process.entries.append((MACHINE, fields(*machine)))
    for path, lengths in units.items():
        *callers, name = path.split("/")
        for length in lengths if isinstance(lengths, list) else [lengths]:
            for caller in callers:
                process.begin(caller)
            process.span(name, round(length))
            for _ in callers:
                process.end()
    if kernel:
        process.device(0, "")
        process.dispatch(0, [kernel], process.start_ns, 1000)
    process.write(ending)


def forge_bench(directory, runs, **more):
    directory.mkdir()
    (directory / "ergon-bench").write_text(f"ergon bench format 1\ncreated_ns 9\nruns {len(runs)}\n")
    for number, units in enumerate(runs, 1):
        forge_run(directory / str(number), units, **more)


def forge_sides(ergon, base, new):
    """A list is a bench, and anything else one run."""
    for name, runs in (("base", base), ("new", new)):
        (forge_bench if isinstance(runs, list) else forge_run)(ergon.directory / name, runs)


class Diff(Report):
    def __init__(self, ergon, *options, sides=("base", "new")):
        result = ergon("diff", *sides, "--format", "json", *options)
        assert result.returncode in (0, 1), result.stderr
        super().__init__(json.loads(result.stdout) | {"run": None})
        self.status = result.returncode
        self.failures = {row["unit"] for row in self.rows if row["gate"] == "fail"}
        assert bool(self.failures) == bool(self.status) == ("gate FAILED" in result.stderr)
        self.outcomes = [gate["outcome"] for gate in self.document["gates"]]

    def units(self, metric="time"):
        return [row["unit"] for row in self.rows if row["metric"] == metric]
