"""The limits that every scenario's commands run under."""

import subprocess
import sys
from pathlib import Path

import pytest


def is_alive(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except FileNotFoundError:
        return False


def test_a_timeout_kills_grandchildren_and_daemons_and_no_other_process(ergon):
    script = """
        (setsid sleep 100 > /dev/null 2>&1 & echo $! > daemon)
        env -i sh -c 'sleep 100 & echo $! > grandchild; wait'
    """
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={}) as other:
        with pytest.raises(AssertionError, match="more than 2 s"):
            ergon.execute("sh", "-c", script, timeout=2)
        assert other.poll() is None
    assert not any(is_alive(int((ergon.directory / name).read_text())) for name in ("daemon", "grandchild"))


def test_the_memory_cap_is_for_all_processes_together(ergon):
    hold = f"{sys.executable} -c 'import time; held = b\"x\" * (60 << 20); time.sleep(SECONDS)'"
    ergon.memory_mib = 100
    assert ergon.execute("sh", "-c", hold.replace("SECONDS", "1")).returncode == 0
    with pytest.raises(AssertionError, match="may take 100"):
        ergon.execute("sh", "-c", f"{hold} & {hold}".replace("SECONDS", "60"))
