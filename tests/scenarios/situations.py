"""Runs the programs of tests/programs/harmless with and without ergon."""

import resource

import pytest
from support import SANITIZED, Report

# The page faults of one work() in situation.h.
PAGES = 7

# Hooks are on by default. With these, groups take turns, sensors are read, and segments are archived.
# Only perf can count the event with a modifier, so every thread opens its counters.
EVERYTHING = [
    "-e",
    "page-faults,minor-faults:u",
    "-g",
    "task-clock",
    "-g",
    "context-switches",
    "--interval",
    "1000",
]
EVERYTHING += ["--sample", "--segment-size", "64K"]

# The leak checker traces the process, which a jail, a change of user or a fork from threads defeats.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0"}


def unsanitized(reason):
    return pytest.mark.skipif(SANITIZED, reason=f"the sanitizer {reason}")


def limit(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def program(ergon, name):
    return ergon.build / "tests" / "programs" / "harmless" / name


def command(ergon, situation):
    name, *arguments = situation.split() if isinstance(situation, str) else situation
    return [program(ergon, name), *arguments]


def record(ergon, situation, options=EVERYTHING, env=None, **more):
    arguments = ["run", "-q", "-o", "run", *options, "--", *command(ergon, situation)]
    return ergon(*arguments, env=ENVIRONMENT | (env or {}), **more)


def unharmed(ergon, situation, options=EVERYTHING, status=0, by="unit", **more):
    """The report, once the program has ended and printed as it does alone. Its stderr may hold `figures`."""
    alone = ergon.execute(*command(ergon, situation), env=ENVIRONMENT, **more)
    assert alone.returncode == status, alone.stderr
    result = record(ergon, situation, options, **more)
    assert (result.returncode, result.stdout) == (status, alone.stdout), result.stderr
    report = ergon.report("--by", by)
    report.figures = [int(line) for line in result.stderr.splitlines() if line.isdigit()]
    return report


def complaints(report):
    """The warnings, less those about this machine's sensors and about estimates from few calls."""
    benign = report.warned("*", sensor="") + report.warned("*energy*", "paranoid-*")
    benign += report.warned("*", units="(task-clock)") + report.warned("*", units="(context-switches)")
    return [diagnostic for diagnostic in report.diagnostics if diagnostic not in benign]


def assert_work(report, **calls):
    """Each unit was a work() so many times."""
    assert {unit: report.calls.get(unit) for unit in calls} == calls, report.calls
    faults = {unit: report[unit, "page-faults"]["total"] for unit in calls}
    assert SANITIZED or faults == {unit: PAGES * count for unit, count in calls.items()}, faults


def assert_whole(report, metrics=("time", "page-faults")):
    """Nothing is missing, and what does not rotate adds up."""
    assert report.run["complete"], report.warnings
    Report(report.document | {"rows": [r for r in report.rows if r["metric"] in metrics]}).assert_adds_up()


def assert_clean(report):
    assert_whole(report)
    assert complaints(report) == [], report.warnings
