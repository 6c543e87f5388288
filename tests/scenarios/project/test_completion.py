"""Presses Tab in real shells, on a terminal, with the scripts of completion/."""

import os
import pty
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, SOURCE, Ergon, clean_environment

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
SCRIPTS = shlex.quote(str(SOURCE / "completion"))

# How to start it, and its first line of input.
SHELLS = {
    "bash": ("bash --norc --noprofile", f". {SCRIPTS}/ergon.bash"),
    "bash-completion": ("bash --norc --noprofile", f". {BASH_COMPLETION}; . {SCRIPTS}/ergon.bash"),
    "zsh": ("zsh -f", f"bindkey -e; fpath=({SCRIPTS} $fpath); autoload compinit; compinit -u -D"),
}
# It prints its arguments so that neither they nor the last mark can be taken for the terminal's echo.
SHOW = r"""show() { printf '\2%s\3' "$@"; printf '\4'; }"""


class Shell:
    def __init__(self, name, directory):
        command, setup = SHELLS[name]
        self.terminal, its_end = pty.openpty()
        path = f"{BUILD / 'bin'}:{os.environ['PATH']}"
        env = clean_environment(PATH=path, TERM="xterm", HOME=directory, INPUTRC="/dev/null", HISTFILE="")
        streams = {"stdin": its_end, "stdout": its_end, "stderr": its_end}
        self.process = subprocess.Popen(["setsid", "-c", *command.split()], cwd=directory, env=env, **streams)
        os.close(its_end)
        # Input that comes before the line editor is on would be edited by the terminal instead.
        self.send(f"{setup}; {SHOW}; PS1=$'\\5'\n")

    def send(self, keys):
        """Returns what is printed up to the next prompt after a line of input."""
        os.write(self.terminal, keys.encode())
        seen = ""
        while "\5" not in (seen.partition("\4")[2] if "\t" in keys else seen):
            assert select.select([self.terminal], [], [], 20)[0], seen
            seen += os.read(self.terminal, 65536).decode(errors="replace")
        return seen

    def press(self, keys):
        """Returns the words of the line after these keys, and what the terminal showed."""
        seen = self.send(f"{keys}\1show \n")
        return [part.partition("\3")[0] for part in seen.split("\2")[1:]], seen

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    place = tmp_path_factory.mktemp("completion")
    Ergon(place).record("b:a e:a", "time", output="my run")
    shutil.copytree(place / "my run", place / "ergon-runs" / "0007")
    shutil.copytree(place / "my run", place / "odd$(touch evaluated)")
    (place / "my notes").mkdir()
    (place / "counters.yaml").touch()
    (place / "results").mkdir()
    (place / "results.txt").touch()
    return place


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, directory):
    if not shutil.which(SHELLS[request.param][0].split()[0]) or (
        request.param == "bash-completion" and not BASH_COMPLETION.exists()
    ):
        pytest.skip(f"needs {request.param}, which 'make deps' installs")
    started = Shell(request.param, directory)
    yield started
    started.close()


@pytest.mark.parametrize(
    ("typed", "last_word"),
    [
        ("ergon rep", "report"),
        ("ergon --v", "--version"),
        ("ergon help ex", "export"),
        ("ergon report --so", "--sort"),
        ("ergon report --by pa", "path"),
        ("ergon report --format=j", "--format=json"),
        ("ergon export --format perf", "perfetto"),
        ("ergon diff a b --format m", "markdown"),
        ("ergon doctor nmi", "nmi-watchdog"),
        ("ergon run -e task-c", "task-clock"),
        ("ergon run -qe cycles,context-s", "cycles,context-switches"),
        ("ergon run --events=cycles:u,major-f", "--events=cycles:u,major-faults"),
        ("ergon bench --runs 3 --hooks mpi,pyt", "mpi,pytorch"),
        ("ergon run -i cou", "counters.yaml"),
        ("ergon run --input=cou", "--input=counters.yaml"),
        ("ergon run -o res", "results"),
        ("ergon report my", "my run"),
        ("ergon report my\\ ", "my run"),
        ("ergon report 'my ", "my run"),
        ("ergon report erg", "ergon-runs/0007"),
        ("ergon report od", "odd$(touch evaluated)"),
        ("ergon run -e time -- sha256su", "sha256sum"),
        ("ergon run -- cat cou", "counters.yaml"),
        ("ergon run -- ./absent --sampl", "--sampl"),
    ],
)
def test_tab_completes_the_last_word(shell, directory, typed, last_word):
    words, seen = shell.press(f"{typed}\t")
    assert words[-1].removesuffix("/") == last_word, seen
    assert not (directory / "evaluated").exists()


def test_several_choices_are_listed(shell):
    words, seen = shell.press("ergon report --by p\t\t")
    assert words[-1] in ("p", "path", "phase")
    assert ("path" in seen, "phase" in seen, "thread" in seen) == (True, True, False)
