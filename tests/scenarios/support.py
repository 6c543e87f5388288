"""Runs the built ergon as a user would, and reads its reports."""

import csv
import io
import json
import os
from functools import partial
from pathlib import Path

import process_tree
import pytest
import warning_codes

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ERGON_BUILD", SOURCE / "build")).resolve()
# Steps with so many boundaries that their thread opens a perf event.
BUSY = "repeat:3000 [ b:busy getppid:8 e:busy ]"
SANITIZED = "ERGON_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()

exact_faults = pytest.mark.skipif(
    SANITIZED, reason="the sanitizer's shadow memory takes page faults of its own"
)

# A sanitized hook crashes some programs that are not sanitized themselves, such as Node and Rust's.
UNHOOKED = ["--hooks", "none"] if SANITIZED else []

# A Python program that runs its arguments, and then prints their peak memory.
PEAK_KIB = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)

KEYS = ("thread", "process", "phase", "rank", "node", "device")
OWN_ROWS = ("[all]", "[outside]", "[idle]")
NUMBERS = ("calls", "measured", "total", "self", "min", "max", "ci_low", "ci_high")


def is_withheld(has_code):
    """Every run of an ordinary user's says what the kernel withholds, which no test is about."""
    return (
        os.geteuid() != 0
        and any(map(has_code, ("user-mode-only", "counted-with-getrusage")))
        and any(map(has_code, ("paranoid-hides-kernel", "paranoid-forbids-perf")))
    )


def less_withheld(text):
    if os.geteuid() == 0 or not text:
        return text
    lines = text.splitlines(keepends=True)
    return text[:0].join(
        line for line in lines if not is_withheld(partial(warning_codes.is_printed, text=os.fsdecode(line)))
    )


def clean_environment(**more):
    """The caller's environment, less what would steer ergon."""
    kept = {
        k: v for k, v in os.environ.items() if not k.startswith("ERGON") and k not in ("COLUMNS", "NO_COLOR")
    }
    return kept | {k: str(v) for k, v in more.items()}


class Report:
    """A JSON report, indexed as report[unit, metric], after the keys of --by in their order."""

    def __init__(self, document):
        self.document = document
        self.run = document["run"]
        # Whether samples fall in this machine's stripped libraries is chance. warned() still finds that note.
        self.diagnostics = [
            d
            for d in document["diagnostics"]
            if d["code"] != "no-symbols" and not is_withheld([d["code"], *d["causes"]].__contains__)
        ]
        self.warnings = [diagnostic["text"] for diagnostic in self.diagnostics]
        self.codes = [diagnostic["code"] for diagnostic in self.diagnostics]
        self.rows = document["rows"]
        self.index = {tuple(row[k] for k in row if k in (*KEYS, "unit", "metric")): row for row in self.rows}

    def __getitem__(self, key):
        return self.index[key]

    @property
    def calls(self):
        return {r["unit"]: r["calls"] for r in self.rows if r["unit"] not in OWN_ROWS}

    @property
    def metrics(self):
        """Those that every row has."""
        return {row["metric"] for row in self.rows} - {"wall"}

    def event(self, name):
        return next(event for event in self.run["events"] if event["name"] == name)

    def warned(self, *codes, **fields):
        """The warnings that have one of these codes, and these fields."""
        return warning_codes.find_warnings(self.document["diagnostics"], *codes, **fields)

    def assert_adds_up(self):
        for whole in (row for row in self.rows if row["unit"] == "[all]" and row["total"] is not None):
            if whole["metric"] == "wall":
                continue
            parts = [
                row["self"] or 0
                for row in self.rows
                if row is not whole
                and row["metric"] == whole["metric"]
                and all(row.get(key) == whole.get(key) for key in KEYS if key != "phase")
            ]
            # Each estimate is rounded by itself.
            slack = (
                len(parts) / 2 if whole["method"] == "estimated" and isinstance(whole["total"], int) else 0
            )
            assert abs(round(sum(parts), 6) - whole["total"]) <= slack, (whole, parts)


class Ergon:
    """ergon in a scratch directory. `prefix` goes before each command, such as a change of user."""

    def __init__(self, directory, build=BUILD, prefix=()):
        self.directory = directory
        self.build = build
        self.prefix = list(prefix)
        self.memory_mib = 6144  # for all of a test's processes together
        self.binary = build / "bin" / "ergon"
        self.drive = build / "tests" / "programs" / "drive"

    def execute(self, *command, env=None, **options):
        options = {
            "capture_output": True,
            "text": True,
            "errors": "surrogateescape",
            "timeout": 120,
            "memory_mib": self.memory_mib,
        } | options
        result = process_tree.run(
            [*self.prefix, *command], cwd=self.directory, env=clean_environment(**(env or {})), **options
        )
        result.stderr = less_withheld(result.stderr)
        return result

    def __call__(self, *arguments, **options):
        return self.execute(self.binary, *arguments, **options)

    def steps(self, script):
        """The command that runs a script of tests/programs/drive.c."""
        return [self.drive, *(script.split() if isinstance(script, str) else script)]

    def record(self, script, events="page-faults", options=(), status=0, output="run", **more):
        options = ["-e", events, *options] if events else options
        result = self("run", "-q", "-o", output, *options, "--", *self.steps(script), **more)
        assert result.returncode == status, result.stderr
        return result

    def report(self, *options, directory="run"):
        result = self("report", directory, "--format", "json", *options)
        assert (result.returncode, result.stderr) == (0, "")
        return Report(json.loads(result.stdout))

    def profile(self, script, events="page-faults", by="unit", **more):
        self.record(script, events, **more)
        return self.report("--by", by)

    def csv(self, *options, directory="run"):
        result = self("report", directory, "--format", "csv", *options, text=False, errors=None)
        assert result.returncode == 0, result.stderr
        rows = list(csv.DictReader(io.StringIO(result.stdout.decode(), newline="")))
        return [row | {k: int(row[k]) if row[k] else None for k in NUMBERS if k in row} for row in rows]
