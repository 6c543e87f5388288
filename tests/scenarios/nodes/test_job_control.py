"""A job stops, resumes and holds its terminal as it does without ergon. Each case runs both ways."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from live import Terminal, wait_for
from support import UNHOOKED, clean_environment

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


class Shell:
    def __init__(self, terminal):
        self.terminal = terminal
        self.seen = 0

    def expect(self, text):
        wait_for(lambda: text in self.terminal.read()[self.seen :])
        self.seen = self.terminal.output.index(text, self.seen) + len(text)

    def say(self, keys, *answers):
        self.terminal.type(keys)
        for answer in answers:
            self.expect(answer)


@pytest.fixture(params=["alone", "under ergon"])
def job(request, ergon):
    """Starts a command line in an interactive bash. Answers are computed, so that no echo has them."""
    # A sanitized hook brings the leak checker, which hangs if a SIGCONT comes while it stops its process.
    prefix = "" if request.param == "alone" else f"{ergon.binary} run -q -o run {' '.join(UNHOOKED)} -- "

    @contextmanager
    def start(line, *answers):
        bash = ["bash", "--norc", "--noediting", "+o", "history"]
        with Terminal(bash, ergon.directory, PS1="outer> ") as terminal:
            shell = Shell(terminal)
            shell.expect("outer> ")
            shell.say(f"{prefix}{line}\n", *answers)
            yield shell
            shell.expect("outer> ")
            shell.say("echo status $?\n", "status 7")

    return start


@pytest.mark.parametrize("name", ["STOP", "TSTP"])
def test_a_command_that_stops_itself_gives_the_prompt_back(job, name):
    with job(f"sh -c 'kill -{name} $$; read a; echo got$a; exit 7'", "Stopped", "outer> ") as shell:
        shell.say("bg; wait; jobs\n", "Stopped", "outer> ")  # for the terminal, this time
        shell.say("fg\nit\n", "gotit")


def test_an_inner_shell_is_suspended_and_gets_its_terminal_back(job):
    with job("env PS1=inner$((1+1)) bash --norc --noediting +o history", "inner2") as shell:
        shell.say("suspend\n", "Stopped", "outer> ")
        shell.say("fg\n", "inner2")
        shell.say("exit 7\n")


def test_ctrl_z_does_not_stop_a_job_that_handles_it(job):
    script = "trap 'echo not$((0))w' TSTP; echo up$((1)); until read a; do :; done; echo got$a; exit 7"
    with job(f'sh -c "{script}"'.replace("$", r"\$"), "up1") as shell:
        shell.say("\x1a", "not0w")
        shell.say("it\n", "gotit")
        assert "Stopped" not in shell.terminal.output


def test_a_command_that_makes_its_own_group_keeps_the_terminal(job):
    with job("timeout 60 sh -c 'read a; echo got$a; read a; echo got$a; exit 7'") as shell:
        shell.say("one\n", "gotone")
        shell.say("\x1a", "Stopped", "outer> ")
        # bash knows only that timeout has stopped. Until sh has too, it may read what is typed.
        time.sleep(0.2)
        shell.say("fg\ntwo\n", "gottwo")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGCONT, 7), (signal.SIGKILL, -signal.SIGKILL)])
def test_ergon_follows_a_command_that_is_continued_or_killed_by_its_pid(ergon, number, status):
    command = [ergon.binary, "run", "-q", "--", "sh", "-c", "echo $$; kill -STOP $$; exit 7"]
    with subprocess.Popen(
        command, cwd=ergon.directory, env=clean_environment(), stdout=subprocess.PIPE
    ) as run:
        pid = int(run.stdout.readline())
        wait_for(lambda: ") T " in Path(f"/proc/{run.pid}/stat").read_text())
        os.kill(pid, number)
        assert run.wait(30) == status
