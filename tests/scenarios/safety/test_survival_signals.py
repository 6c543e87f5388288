"""Ctrl-C and SIGTERM reach the program once, and the summary still prints."""

import os
import signal
import sys
from pathlib import Path

import pytest
from live import Terminal, wait_for
from support import SANITIZED
from surviving import ROTATED, SAMPLED, one_sensor

# It takes signals until SIGRTMIN, which is handled after the others, and then becomes its arguments.
COUNT = """
import os, signal, sys
awaited = [signal.SIGINT, signal.SIGTERM, signal.SIGRTMIN]
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready", flush=True)
while (number := signal.sigwait(awaited)) != signal.SIGRTMIN:
    print("got", int(number), flush=True)
os.execv(sys.argv[1], sys.argv[1:])
"""


def on_terminal(ergon, command, *options):
    run = [ergon.binary, "run", "-o", "run", *ROTATED, *SAMPLED, *options, "--", *command]
    terminal = Terminal(run, ergon.directory, **one_sensor(ergon.directory)[0])
    wait_for(lambda: "ready" in terminal.read())
    return terminal


def press_ctrl_c(terminal):
    terminal.type("\x03")


def terminate_ergon(terminal):
    terminal.process.terminate()


def terminate_its_group(terminal):
    os.killpg(terminal.process.pid, signal.SIGTERM)


def terminate_each_process(terminal):
    """As a batch system does."""
    pid = terminal.process.pid
    for process in [*Path(f"/proc/{pid}/task/{pid}/children").read_text().split(), pid]:
        os.kill(int(process), signal.SIGTERM)


WAYS = [
    (press_ctrl_c, signal.SIGINT),
    (terminate_ergon, signal.SIGTERM),
    (terminate_its_group, signal.SIGTERM),
    (terminate_each_process, signal.SIGTERM),
]


@pytest.mark.parametrize(("send", "number"), WAYS)
def test_a_program_that_handles_the_signal_gets_it_once(ergon, send, number):
    """ergon is held until the program has taken the first copy, or a second could merge with it."""
    command = [sys.executable, "-SI", "-c", COUNT, *ergon.steps("b:tidy e:tidy exit:3")]
    with on_terminal(ergon, command, *(["--hooks", "none"] if SANITIZED else [])) as terminal:
        terminal.process.send_signal(signal.SIGSTOP)
        os.waitpid(terminal.process.pid, os.WUNTRACED)
        send(terminal)
        wait_for(lambda: send is terminate_ergon or "got" in terminal.read())
        terminal.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "got" in terminal.read())
        terminal.process.send_signal(signal.SIGRTMIN)
        assert terminal.finish() == 3
    assert terminal.output.count("got") == terminal.output.count(f"got {number:d}") == 1
    assert "tidy" in terminal.output
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"tidy": 1}, True)


@pytest.mark.parametrize(("send", "number"), WAYS)
def test_the_summary_prints_when_the_signal_ends_the_program(ergon, send, number):
    steps = ergon.steps("b:outer repeat:1000 [ b:inner e:inner ] print:ready input")
    with on_terminal(ergon, steps) as terminal:
        send(terminal)
        assert terminal.finish() == -number
    assert "outer [open]" in terminal.output and f"ended by signal {number:d}" in terminal.output
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"outer [open]": 1, "inner": 1000}, False)
    assert not report.warned("sampler-*")


def test_the_summary_prints_when_ergons_copy_of_the_signal_comes_late(ergon):
    """The consumer runs while ergon waits for the node process."""
    command = ["sh", "-c", 'echo $PPID > pid; exec "$@"', "sh", *ergon.steps("b:a e:a raise:15")]
    result = ergon("run", "-o", "run", "--on-segment", "kill $(cat pid); sleep 0.1 #", "--", *command)
    assert result.returncode == -signal.SIGTERM and "ended by signal 15" in result.stderr
