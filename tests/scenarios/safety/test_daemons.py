"""What outlives the command, or cannot see its run."""

import os

from live import wait_for
from test_keeper import started
from warning_codes import is_printed


def test_a_summary_says_that_its_totals_lack_a_daemon(ergon):
    command = [
        "sh",
        "-c",
        '"$@" 2>summary',
        "-",
        ergon.binary,
        "run",
        "--",
        "sh",
        "-c",
        "exec 3<&0; cat <&3 &",
    ]
    with started(ergon, command) as process:
        assert process.wait() == 0
    assert is_printed("processes-outlive", (ergon.directory / "summary").read_text())


def test_a_helper_that_ends_with_its_parent_is_no_daemon(ergon):
    """As Python's resource tracker does, it sees its pipe close and then takes a moment."""
    os.mkfifo(ergon.directory / "pipe")
    script = "(cat pipe; sleep 0.02) >/dev/null 2>&1 & exec 3>pipe"
    # A loaded machine may hold the helper up for too long, but not every time.
    wait_for(lambda: not is_printed("processes-outlive", ergon("run", "--", "sh", "-c", script).stderr))
