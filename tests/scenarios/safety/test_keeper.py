"""A run is looked after for as long as any of its processes lives, with or without `ergon run`."""

import os
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from live import running, wait_for
from situations import ENVIRONMENT
from support import BUILD, clean_environment
from surviving import buffers_in_memory, id_of

SERVER = BUILD / "tests/programs/harmless/server"
STANDALONE = {"ERGON": 1, "ERGON_OUTPUT": "run"}
CAP = 1 << 20
CAPPED = {"ERGON_MAX_SIZE": CAP, "ERGON_EVENTS": "time"}
SPANS = 2_000_000  # at no less than 2 bytes each, several times the cap
WORK = f"repeat:{SPANS} [ b:request e:request ]"


def own_processes(ergon):
    """The keepers and node processes that were started in the test's directory."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_here = (process / "cwd").readlink() == ergon.directory
            if is_here and (process / "comm").read_text().startswith("ergon-"):
                found.append(process)
    return found


def size_of(run):
    return sum(path.lstat().st_size for path in run.rglob("*") if not path.is_dir())


@contextmanager
def started(ergon, command, **variables):
    """On leaving, it closes the command's input and waits until the run is left alone."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    environment = clean_environment(**ENVIRONMENT, **variables)
    with subprocess.Popen(command, cwd=ergon.directory, env=environment, **pipes) as process:
        yield process
    wait_for(lambda: not own_processes(ergon))


def launched(ergon, *command):
    return [ergon.binary, "run", "-q", "-o", "run", "--", *command]


def assert_whole_and_capped(ergon):
    assert size_of(ergon.directory / "run") <= CAP
    assert ergon.report().calls["request"] == SPANS


@pytest.mark.parametrize("has_launcher", [True, False])
def test_a_daemon_that_hides_before_its_first_span_is_recorded_within_the_cap(ergon, has_launcher):
    command, variables = (launched(ergon, SERVER), {}) if has_launcher else ([SERVER], STANDALONE)
    with started(ergon, command, **CAPPED, **variables) as process:
        assert process.wait() == 0
        process.stdin.write(b"%d\n" % SPANS)
        process.stdout.readline()
        wait_for(lambda: not list(ergon.directory.glob("run/*/*/0-0.seg")))  # while it is still alive
    assert_whole_and_capped(ergon)
    # Without a launcher, the whole command's totals go with the parent's _exit().
    assert ergon.report().run["complete"] == has_launcher


def test_a_daemon_that_has_given_up_root_loses_no_span_when_it_is_killed(ergon):
    with started(ergon, launched(ergon, SERVER)) as process:
        assert process.wait() == 0
        process.stdin.write(b"10\n")
        os.kill(int(process.stdout.readline()), signal.SIGKILL)
    assert ergon.report().calls["request"] == 10


def test_the_cap_holds_for_a_program_that_a_shell_starts_after_the_launcher_has_gone(ergon):
    program = shlex.join(map(str, ergon.steps(WORK)))
    script = f"exec 3<&0; (read line <&3; {program}) &"
    with started(ergon, launched(ergon, "sh", "-c", script), **CAPPED) as process:
        assert process.wait() == 0
    assert_whole_and_capped(ergon)


def test_a_program_that_starts_after_the_keeper_has_gone_starts_another(ergon):
    ergon.record("system:echo${IFS}$ERGON_PLAN>plan", options=["--max-size", str(CAP)])
    with started(ergon, ergon.steps(WORK), ERGON_PLAN=(ergon.directory / "plan").read_text().strip()):
        pass
    assert_whole_and_capped(ergon)


def test_the_cap_holds_after_the_launcher_is_killed(ergon):
    with started(ergon, launched(ergon, *ergon.steps(f"print:ready input {WORK}")), **CAPPED) as process:
        process.stdout.readline()
        process.kill()
        wait_for(lambda: len(own_processes(ergon)) == 1)
    assert_whole_and_capped(ergon)


def test_a_killed_orphans_buffer_is_freed_though_its_run_is_gone(ergon):
    steps = ergon.steps("fork [ b:a e:a tid input ]")
    with started(ergon, launched(ergon, *steps)) as process:
        orphan = int(process.stdout.readline().split()[-1])
        assert process.wait() == 0
        run_id = id_of(ergon.directory / "run")
        assert buffers_in_memory(run_id)
        shutil.rmtree(ergon.directory / "run")
        os.kill(orphan, signal.SIGKILL)
    assert not buffers_in_memory(run_id)


def test_a_command_that_leaves_nothing_behind_leaves_no_keeper(ergon):
    ergon.record("fork [ b:a e:a ] wait")
    assert not own_processes(ergon)


@pytest.mark.parametrize("role", ["subreaper", "ordinary", "first of a namespace"])
def test_a_program_notices_nothing_of_the_keeper_that_it_starts(ergon, role):
    prefix = ["unshare", "--pid", "--fork", "--mount-proc"] if role.startswith("first") else []
    if ergon.execute(*prefix, "true").returncode:
        pytest.skip("needs the right to make a pid namespace")
    command = [*prefix, SERVER.with_name("late_loader"), BUILD / "lib/libergon.so"]
    with started(ergon, command + [role] * (role == "subreaper"), **STANDALONE) as process:
        noticed = process.stdout.read().decode()
    assert noticed == f"signals 0, child 0, pipe closed 1, subreaper {role == 'subreaper':d}\n"


def test_a_sandbox_that_hides_the_launcher_gets_no_keeper_of_its_own(ergon):
    sandbox = ["unshare", "--pid", "--ipc", "--net", "--fork", "--mount-proc"]
    if ergon.execute(*sandbox, "true").returncode:
        pytest.skip("needs the right to make namespaces")
    listing = ergon.steps(["b:a", "e:a", "system:cat /proc/[0-9]*/comm"])
    assert ergon.execute(*launched(ergon, *sandbox, *listing)).stdout.split() == ["drive", "sh"]
    assert ergon.report().calls["a"] == 1


def test_a_run_that_is_renamed_goes_on_under_its_new_name(ergon):
    with running(ergon, f"b:first e:first input fork [ {WORK} ] wait", "--max-size", str(CAP)):
        (ergon.directory / "run").rename(ergon.directory / "moved")
        ergon.record("b:other e:other")
    report = ergon.report(directory="moved")
    assert (report.calls["first"], report.calls["request"]) == (1, SPANS)
    assert report.run["complete"], report.warnings
    assert size_of(ergon.directory / "moved") <= CAP
    assert not list(ergon.directory.glob("moved/*/node-*"))
    assert ergon.report().calls["other"] == 1 and "request" not in ergon.report().calls


def test_an_outer_run_says_which_inner_run_has_its_spans(ergon):
    program = shlex.join(map(str, ergon.steps("b:work e:work")))
    ergon("run", "-o", "run", "--", "sh", "-c", f"{program}; {ergon.binary} run -o inner -- {program}")
    outer, inner = ergon.report(), ergon.report(directory="inner")
    assert (outer.calls["work"], outer.run["complete"]) == (1, False)
    assert outer.warned("spans-in-inner-run", program="drive", directory=str(ergon.directory / "inner"))
    assert (inner.calls["work"], inner.run["complete"]) == (1, True)
