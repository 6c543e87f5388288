"""[all] from the kernel's own accounting, where counters over the whole command would slow it."""

import os

import pytest
from support import SANITIZED

FAULTS, CPU, SWITCHES, MIGRATIONS = "page-faults", "task-clock", "context-switches", "cpu-migrations"
SOFTWARE = f"{CPU},{FAULTS},{SWITCHES}"
MS = 1_000_000
PING_PONG = "thread [ repeat:{0} [ await:1 post:0 ] ] repeat:{0} [ post:1 await:0 ] join"

# Switches, or with an argument starts threads, until its parent, `ergon run`, has closed its counters.
# It prints how often it has switched.
UNTIL_RELEASED = """
import contextlib, glob, os, resource, sys, threading, time
def has_counters():
    for name in glob.glob(f"/proc/{os.getppid()}/fd/*"):
        with contextlib.suppress(OSError):
            if "perf_event" in os.readlink(name):
                return True
assert has_counters()
(a, b), (c, d) = os.pipe(), os.pipe()
def echo():
    while os.write(d, os.read(a, 1)):
        pass
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
threading.Thread(target=echo, daemon=True).start()
deadline = time.monotonic() + 60
while has_counters():
    assert time.monotonic() < deadline
    for _ in range(1000):
        if sys.argv[1:]:
            threading.Thread(target=os.write, args=(d, b".")).start()
        else:
            os.write(b, b".")
        os.read(c, 1)
pages = bytearray(5000 * resource.getpagesize())
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_nvcsw + usage.ru_nivcsw, usage.ru_minflt, time.process_time_ns())
"""


@pytest.fixture
def migrations(perf):
    plan = perf("run", "--dry-run").stdout
    if "unavailable" in perf("run", "--dry-run", "-e", MIGRATIONS).stdout or "event: cycles" in plan:
        pytest.skip("needs cpu-migrations, and no hardware event, among the default events")
    return perf


@pytest.mark.parametrize("where", ["perf", "unprivileged"])
def test_a_command_that_starts_threads_all_the_time_loses_its_counters_and_keeps_its_totals(request, where):
    ergon = request.getfixturevalue(where)
    command = ["/usr/bin/python3", "-S", "-c", UNTIL_RELEASED, "threads"]
    result = ergon("run", "-q", "-o", "run", "-e", SOFTWARE, "--", *command, check=True)
    report = ergon.report()
    for metric, own in zip((SWITCHES, FAULTS, CPU), map(int, result.stdout.split()), strict=True):
        assert own <= report["[all]", metric]["total"] < 2 * own


def test_time_limits_go_on_without_the_counters(perf):
    command = ["/usr/bin/python3", "-S", "-c", UNTIL_RELEASED]
    options = ["-e", SOFTWARE, "--no-stacks", "--start-after", "1ms"]
    result = perf("run", "-q", "-o", "run", *options, "--", *command, check=True)
    cpu_ns = int(result.stdout.split()[2])
    assert cpu_ns / 2 < perf.report()["[all]", CPU]["total"] < 2 * cpu_ns


def test_beside_the_stack_sampler_switches_stop_the_counters_but_close_none(migrations):
    script = f"cpu:{min(os.sched_getaffinity(0))} {PING_PONG.format(30000)} touch:5000"
    listing = "system:ls -l /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/fd | grep -c anon_inode:.perf_event"
    assert int(migrations.record([*script.split(), listing], None).stdout) == 4
    report = migrations.report()
    assert report.warned("total-too-dear", event=MIGRATIONS)
    assert report["[all]", SWITCHES]["total"] >= 30000 and report["[all]", FAULTS]["total"] >= 5000


def test_a_named_event_keeps_its_counter(migrations):
    report = migrations.profile(PING_PONG.format(5000), f"{CPU},{MIGRATIONS}", options=["--no-stacks"])
    assert report["[all]", MIGRATIONS]["total"] is not None and not report.warned("total-too-dear")


@pytest.mark.skipif(SANITIZED, reason="the leak checker starts a thread of its own")
def test_without_stacks_only_a_lone_thread_has_its_migrations(migrations):
    lone = migrations.profile("touch:10", None, options=["--no-stacks"])
    assert lone["[all]", MIGRATIONS]["total"] is not None and not lone.warned("total-too-dear")
    for number, script in enumerate(["thread [ touch:10 ] join", "fork [ touch:10 ] wait"]):
        migrations.record(script, None, ["--no-stacks"], output=f"run-{number}")
        report = migrations.report(directory=f"run-{number}")
        assert report["[all]", MIGRATIONS]["total"] is None
        assert report.warned("total-too-dear", event=MIGRATIONS)
    migrations.record("thread [ b:a e:a ] join", None, ["--no-stacks"], output="spans")
    report = migrations.report(directory="spans")
    assert report.event(MIGRATIONS)["scope"] == "threads" and not report.warned("total-too-dear")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's runtime takes faults of its own")
@pytest.mark.parametrize("start", ["{} &", "(setsid {} &);"], ids=["child", "daemon"])
def test_a_descendant_that_nobody_waits_for_is_in_the_total(ergon, start):
    worker = f"{ergon.drive} touch:20000 spin:30000 print:done sleep:2000000 >fifo 2>&1"
    script = f"mkfifo fifo; {start.format(worker)} read line <fifo"
    ergon("run", "-q", "-o", "run", "-e", SOFTWARE, "--no-stacks", "--", "sh", "-c", script, check=True)
    report = ergon.report()
    assert 20000 <= report["[all]", FAULTS]["total"] < 30000 and report["[all]", CPU]["total"] >= 30 * MS
