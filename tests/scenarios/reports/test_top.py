"""ergon top, and the progress that slow commands show."""

import re
import subprocess
import termios

import pytest
from forge import MS, SAMPLER, START_NS, Run
from live import Terminal, running, wait_for
from support import clean_environment


def cells(frame, unit):
    return next(line.split()[line.startswith(">") :] for line in frame.splitlines() if f" {unit} " in line)[
        1:
    ]


def test_a_finished_run_gives_one_frame_of_its_mean_rates(ergon):
    run = Run(ergon.directory / "run")
    process, sampler = run.process(rank=0, size=1), run.process(role=SAMPLER)
    package = sampler.channel("package-0")
    sampler.sample(START_NS, {package: 0})
    sampler.sample(START_NS + 2000 * MS, {package: 80_000_000})
    for _ in range(100):
        process.span("solve", 15 * MS)
        process.span("halo", 5 * MS)
    process.write()
    sampler.write()
    frame = ergon("top").stdout
    assert "ended after 2.00 s, 200 spans" in frame and "40.0 W" in frame and "\033" not in frame
    assert cells(frame, "solve") == ["100", "50", "15.0", "ms", "75.0%", "30.0", "W"]
    assert (
        frame.index("solve") < frame.index("halo") and "solve" not in ergon("top", "--filter", "halo").stdout
    )


def test_a_frame_shows_what_has_happened_since_the_one_before(ergon):
    script = "repeat:500 [ b:early e:early ] b:waiting input repeat:70 [ b:late e:late ] input e:waiting"
    with running(ergon, script) as program:
        wait_for(lambda: ergon.report().calls.get("early") == 500)
        command = [ergon.binary, "top", "-d", "0.05", "--sort", "calls"]
        top = subprocess.Popen(
            command, cwd=ergon.directory, env=clean_environment(), stdout=subprocess.PIPE, text=True
        )
        first = "".join(top.stdout.readline() for _ in range(7))
        program.stdin.write(b"x")
        wait_for(lambda: ergon.report().calls.get("late") == 70)
    later = top.communicate(timeout=30)[0].split("run: ")[1:]
    assert "running for" in first and "> waiting" in first and cells(first, "early")[1] != "0"
    assert all(cells(frame, "early")[:2] == ["500", "0"] for frame in later)
    assert any(cells(frame, "late")[1] != "0" for frame in later if " late " in frame)
    assert (top.returncode, "ended after" in later[-1], "> waiting" in later[-1]) == (0, True, False)


@pytest.mark.parametrize("key", ["q", "\x03"])
def test_on_a_terminal_it_takes_keys_fits_and_restores_it(ergon, key):
    with running(ergon, ["names:50", "b:\033[31mred", "input"]):
        wait_for(lambda: len(ergon.report().calls) == 51)
        with Terminal(
            [ergon.binary, "top", "--filter", "red|1"], ergon.directory, 30, 70, NO_COLOR=1
        ) as terminal:
            wait_for(lambda: "by time" in terminal.read())
            terminal.type("s")
            wait_for(lambda: "by task-clock" in terminal.read())
            terminal.type(key)
            assert terminal.finish() == 0
            assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO
    assert terminal.output.endswith("\033[?1049l") and "\\x1b[31mred" in terminal.output.lower()
    lines = re.findall(r"\033\[(\d+)H\033\[K([^\033]*)", terminal.output)
    assert max(int(row) for row, _ in lines) == 30 and max(len(text) for _, text in lines) <= 70


def test_when_the_job_ends_its_summary_stays_on_the_terminal(ergon):
    command = [ergon.binary, "top", "-d", "0.05"]
    with running(ergon, "b:work e:work input") as program, Terminal(command, ergon.directory) as terminal:
        wait_for(lambda: "work" in terminal.read().split("unit")[-1])
        program.stdin.close()
        assert terminal.finish() == 0
    assert "[outside]" in terminal.output.split("\033[?1049l")[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-d", "0"], "--delay"),
        (["-n", "x"], "--frames"),
        (["--sort", "heat"], "heat"),
        (["nowhere"], "nowhere"),
    ],
)
def test_bad_input_names_its_cause(ergon, options, cause):
    ergon.record("b:a e:a")
    result = ergon("top", *options)
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr


def test_a_long_wait_shows_progress_on_a_terminal_and_clears_it(ergon):
    consumer = "while ! test -e seen; do sleep 0.05; done #"
    command = [ergon.binary, "run", "--on-segment", consumer, "--", *ergon.steps("b:a e:a")]
    with Terminal(command, ergon.directory) as terminal:
        wait_for(lambda: "archiving the last segments (1 s)" in terminal.read())
        (ergon.directory / "seen").touch()
        assert terminal.finish() == 0
    assert "archiving" not in terminal.output.rsplit("\r\033[K", 1)[1] and "[all]" in terminal.output


def test_there_is_no_progress_in_a_pipe(ergon):
    assert ergon.record("b:a e:a", options=["--on-segment", "sleep 1.3 #"]).stderr == ""
