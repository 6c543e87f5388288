import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from launchers import LAUNCHERS, make_launcher, private_cluster
from support import BUILD, Ergon, exact_faults

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def pytest_collection_modifyitems(config, items):
    """With TWO_CASES=1 every test runs, but only with its first and its last parameters."""
    if os.environ.get("TWO_CASES") != "1":
        return
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    others = {item for each in cases.values() for item in each[1:-1]}
    config.hook.pytest_deselected(items=list(others))
    items[:] = [item for item in items if item not in others]


def pages_taken_away():
    """Grows when the kernel moves or reclaims pages, which a program then faults on."""
    counts = (line.split() for line in Path("/proc/vmstat").read_text().splitlines())
    return sum(int(n) for name, n in counts if name.startswith(("pgmigrate_", "pgsteal_", "thp_collapse")))


missed_bounds = []
repeats = []


def pytest_assertrepr_compare(op, left, right):
    if isinstance(right, type(pytest.approx(0))) or (op[0] in "<>" and isinstance(left, int | float)):
        missed_bounds.append(op)


def pytest_terminal_summary(terminalreporter):
    for line in repeats:
        terminalreporter.write_line(line)


def pytest_runtest_protocol(item, nextitem):
    """A program's work is known only while the machine leaves it alone. So a test gets one more try if a
    figure missed its margin, or if it counts faults and its pages were taken away. Other failures stand."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    missed_bounds.clear()
    pages = pages_taken_away()
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    lost_pages = exact_faults.mark in item.iter_markers() and pages_taken_away() != pages
    failures = [report.longreprtext for report in reports if report.failed]
    if failures and (lost_pages or missed_bounds):
        cause = next((line[1:].strip() for line in failures[0].splitlines() if line.startswith("E ")), "")
        repeats.append(f"repeated: {item.nodeid}: {cause[:200]}")
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.fixture
def ergon(tmp_path):
    return Ergon(tmp_path)


@pytest.fixture(scope="session")
def cluster():
    with private_cluster() as namespaces:
        yield namespaces


@pytest.fixture(params=LAUNCHERS)
def launcher(request, ergon, cluster):
    return make_launcher(request.param, ergon, cluster)


@pytest.fixture
def perf(ergon):
    """ergon, where perf_event_open works at least for user mode."""
    if "from perf" not in ergon("run", "--dry-run", "-e", "page-faults").stdout:
        pytest.skip("perf_event_open is refused here")
    return ergon


@pytest.fixture
def breakpoints(perf):
    """Ten spellings of a watch on the variable that `store:N` writes to. Each takes a debug register."""
    symbols = subprocess.check_output(["nm", perf.drive], text=True).splitlines()
    address = int(next(line.split()[0] for line in symbols if line.endswith(" watched")), 16)
    events = [f"mem:0x{'0' * zeros}{address:x}/8:w:u" for zeros in range(10)]
    plan = perf("run", "--dry-run", "-e", ",".join(events[:4])).stdout
    if "unavailable" in plan or "group 1" in plan:
        pytest.skip("this machine has no four free debug registers")
    return events


@pytest.fixture
def refused(tmp_path):
    """ergon under a seccomp filter like Docker's."""
    return Ergon(tmp_path, prefix=[BUILD / "tests" / "programs" / "refuse_perf"])


@pytest.fixture
def unprivileged():
    """ergon as an ordinary user at perf_event_paranoid=2, from a copy that such a user can reach."""
    level = Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip()
    if level != "2":
        pytest.skip(f"perf_event_paranoid is {level} here, not 2")
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        for part in ("bin", "lib", "tests/programs"):
            shutil.copytree(
                BUILD / part, place / part, symlinks=True, ignore=shutil.ignore_patterns("CMakeFiles")
            )
        place.chmod(0o777)
        yield Ergon(place, place, NOBODY if os.geteuid() == 0 else [])


@pytest.fixture
def private_mounts(ergon):
    """Returns ergon in a mount namespace of its own, after the given shell command has run there."""

    def after(setup):
        prefix = ["unshare", "-m", "sh", "-c", f'{setup} && exec "$@"', "sh"]
        inside = Ergon(ergon.directory, prefix=prefix)
        if inside.execute("true").returncode != 0:
            pytest.skip(f"needs the right to mount: {setup}")
        return inside

    return after
