"""ergon run and ERGON=1, as a command and as a setting."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from support import SANITIZED, Ergon, clean_environment, exact_faults
from warning_codes import is_printed


def test_the_command_keeps_its_input_output_and_status(ergon):
    result = ergon("run", "--", "sh", "-c", "cat; echo own >&2; exit 7", input="in\n")
    assert (result.returncode, result.stdout) == (7, "in\n")
    assert result.stderr.startswith("own\n")
    assert "[all]" in result.stderr
    assert ergon.report(directory="ergon-runs/0001").run["exit_status"] == 7


def test_the_command_inherits_no_descriptor_and_no_signal_setting(ergon):
    command = ("sh", "-c", "ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status")
    assert ergon("run", "--", *command).stdout == ergon.execute(*command).stdout


def test_a_signal_sent_to_ergon_reaches_the_command_and_the_summary_still_prints(ergon):
    with subprocess.Popen(
        [ergon.binary, "run", "--", *ergon.steps("b:a e:a print:ready input")],
        cwd=ergon.directory,
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdout.readline()
        process.terminate()
        assert "ended by signal 15" in process.stderr.read()
    assert process.returncode == -signal.SIGTERM


COUNT_SIGNALS = """
import signal, sys
number = int(sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number, number + 1])
print(flush=True)
count = 0
while signal.sigwait([number, number + 1]) == number:
    count += 1
print(count)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_to_ergon_or_its_group_reaches_the_command_once(ergon, send):
    """Real-time signals queue, so a second copy cannot hide. The next number up ends the count."""
    with subprocess.Popen(
        [
            ergon.binary,
            "run",
            "-q",
            "--hooks",
            "none",
            "--",
            sys.executable,
            "-c",
            COUNT_SIGNALS,
            str(int(signal.SIGRTMIN)),
        ],
        cwd=ergon.directory,
        env=clean_environment(),
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        process.stdout.readline()
        for _ in range(20):
            send(process.pid, signal.SIGRTMIN)
        os.kill(process.pid, signal.SIGRTMIN + 1)
        assert process.stdout.read() == b"20\n"


@exact_faults
def test_a_program_with_no_spans_gets_totals_and_a_hint(ergon):
    result = ergon("run", "-o", "run", "-e", "page-faults", "--", *ergon.steps("fork [ touch:30000 ] wait"))
    assert "ergon_begin()" in result.stderr
    report = ergon.report()
    assert 30_000 <= report["[all]", "page-faults"]["total"] < 40_000
    assert report["[all]", "time"]["total"] == report.run["wall_ns"]
    assert (report.run["complete"], report.event("page-faults")["scope"]) == (True, "command")


@exact_faults
def test_totals_come_from_getrusage_where_perf_is_refused(refused):
    assert 30_000 <= refused.profile("touch:30000")["[all]", "page-faults"]["total"] < 40_000


def test_the_default_events_can_all_be_counted(ergon, refused):
    for number, launcher in enumerate((ergon, refused)):
        assert not is_printed("events-unavailable", launcher("run", "-o", str(number), "--", "true").stderr)
        events = launcher.report(directory=str(number)).run["events"]
        assert {"task-clock", "page-faults", "context-switches"} <= {event["name"] for event in events}


def test_each_run_gets_a_new_directory_and_report_takes_the_newest(ergon):
    for unit, output in (("one", []), ("two", []), ("three", ["-o", "named"]), ("four", [])):
        ergon("run", *output, "--", *ergon.steps(f"b:{unit} e:{unit}"))
        assert f"\n{unit}," in ergon("report", "--format", "csv").stdout
    assert sorted(os.listdir(ergon.directory / "ergon-runs")) == ["0001", "0002", "0003"]


def test_a_directory_that_holds_a_run_is_refused(ergon):
    ergon.record("b:first e:first")
    result = ergon.record("print:started", status=125)
    assert result.stdout == ""
    assert "holds another run" in result.stderr
    assert ergon.report().calls == {"first": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--hooks", "pytroch"], "did you mean 'pytorch'?"),
        (["--stirct"], "did you mean --strict?"),
        (["--str"], "did you mean --strict?"),
        (["--clock", "sundial"], "auto or monotonic"),
        (["--counter-read", "x"], "auto, user or syscall"),
        (["-o", "/dev/null/run"], "Not a directory"),
        (["-o", ""], "empty"),
        (["--buffer-dir", "/dev/null"], "cannot keep buffers"),
    ],
)
def test_a_bad_option_stops_before_the_command(ergon, options, message):
    result = ergon("run", *options, "--", "echo", "started")
    assert (result.returncode, result.stdout) == (125, "")
    assert message in result.stderr
    assert os.listdir(ergon.directory) == []


def test_no_command_is_an_error(ergon):
    result = ergon("run", "-e", "time")
    assert result.returncode == 125
    assert "no command" in result.stderr


@pytest.mark.parametrize(("command", "status"), [("no-such-command", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_start_leaves_no_run(ergon, command, status):
    result = ergon("run", "-o", "run", "--", command)
    assert result.returncode == status
    assert command in result.stderr
    assert os.listdir(ergon.directory / "run") == []


def test_options_and_variables_give_the_same_plan(ergon):
    flags = ergon("run", "--dry-run", "-o", "x", "-e", "cs", "-e", "faults", "--hooks", "none", "--", "true")
    variables = {"ERGON_OUTPUT": "x", "ERGON_EVENTS": " cs, faults", "ERGON_HOOKS": "none"}
    assert flags.stdout == ergon("run", "--dry-run", env=variables).stdout
    assert "event: faults" in flags.stdout
    assert "event: cs" not in ergon("run", "--dry-run", "-e", "faults", env=variables).stdout
    assert os.listdir(ergon.directory) == []


def test_hooks_are_preloaded_after_the_users_own_unless_turned_off(ergon):
    command = ("--", "sh", "-c", "echo $LD_PRELOAD")
    assert ergon("run", "--hooks", "none", *command).stdout == "\n"
    own = {"LD_PRELOAD": "libdl.so.2", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert (
        ergon("run", *command, env=own).stdout
        == f"libdl.so.2:{ergon.build}/lib/ergon/${{PLATFORM}}/libergon-preload.so\n"
    )


def test_ergon_works_from_a_path_with_a_space(ergon):
    place = ergon.directory / "my tools"
    for part in ("bin", "lib"):
        shutil.copytree(ergon.build / part, place / part, symlinks=True)
    result = Ergon(ergon.directory, place)("run", "-q", "--", "cat", "/proc/self/maps")
    assert f"{place}/lib/libergon-preload.so" in result.stdout
    assert result.stderr == ""


@pytest.mark.skipif(SANITIZED, reason="ergon's own libraries bring a sanitizer along")
def test_a_program_built_with_address_sanitizer_runs(ergon):
    source = "int main(void) { return 3; }"
    if ergon.execute("gcc", "-fsanitize=address", "-xc", "-", input=source).returncode != 0:
        pytest.skip("gcc cannot build with AddressSanitizer here")
    assert ergon("run", "--", "./a.out").returncode == 3


def standalone(ergon, script, **variables):
    result = ergon.execute(*ergon.steps(script), env={"ERGON": 1, "ERGON_OUTPUT": "run"} | variables)
    assert result.returncode == 0
    return result


def test_the_variable_alone_records_with_children_and_totals(ergon):
    script = ["touch:5000", "chdir:/", "b:a", "fork", "[", "b:b", "e:b", "]", "wait", "e:a"]
    script += [f"system:cd {ergon.directory} && {ergon.drive} b:c e:c"]
    assert standalone(ergon, script, ERGON_EVENTS="page-faults").stderr == ""
    report = ergon.report()
    assert (report.calls, report.run["complete"]) == ({"a": 1, "b": 1, "c": 1}, True)
    assert report["[outside]", "page-faults"]["self"] >= 5000
    assert report.run["command"][1] == "touch:5000"


def test_the_variable_never_overwrites_a_run(ergon):
    standalone(ergon, "b:first e:first")
    result = standalone(ergon, "b:second e:second print:done")
    assert result.stdout == "done\n"
    assert result.stderr.count("holds another run") == 1
    assert ergon.report().calls == {"first": 1}


def test_a_bad_event_in_the_variable_leaves_time_recorded(ergon):
    assert "did you mean 'cycles'?" in standalone(ergon, "b:a e:a", ERGON_EVENTS="cylces").stderr
    report = ergon.report()
    assert (report.calls, report.run["events"]) == ({"a": 1}, [])


@pytest.mark.parametrize("variables", [{"ERGON_OUTPUT": "/dev/null/run"}, {"ERGON_PLAN": "junk"}])
def test_a_setting_that_cannot_work_warns_once_and_the_program_goes_on(ergon, variables):
    result = standalone(ergon, "b:a e:a print:done", **variables)
    assert result.stdout == "done\n"
    assert is_printed("not-recording", result.stderr)
    assert result.stderr.count("\n") == 1


def test_a_command_that_cannot_start_leaves_the_files_that_were_in_the_directory(ergon):
    theirs = [ergon.directory / "host-a" / name for name in ("2024.log", "summary.txt", "7/1.csv")]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("kept")
    assert ergon("run", "-o", ".", "--", "./no-such-program").returncode == 127
    assert {path for path in ergon.directory.rglob("*") if path.is_file()} == set(theirs)
