"""ThreadSanitizer finds no race in the probe, and the profile of the crowd that it watches is right."""

import platform

import pytest
from situations import EVERYTHING, assert_whole, program

WORKERS = 4
TURNS = 90


@pytest.fixture
def crowd(ergon):
    """Without address randomisation, whose range on newer kernels is more than older sanitizers allow for."""
    binary = program(ergon, "crowd_tsan")
    if not binary.exists():
        pytest.skip("this build has other sanitizers, or its compiler has no ThreadSanitizer")
    for command in (["setarch", platform.machine(), "-R", binary], [binary]):
        if ergon.execute(*command, "nothing").returncode == 0:
            return command
    pytest.skip("ThreadSanitizer cannot lay out its memory on this machine")


def watch(ergon, command, options):
    """The hooks would bring the shared libergon, which is not instrumented."""
    arguments = ["run", "-q", "-o", "run", *options, "--hooks", "none", "--", *command]
    result = ergon(*arguments, env={"TSAN_OPTIONS": "atexit_sleep_ms=0"})
    assert (result.returncode, "ThreadSanitizer" in result.stderr) == (0, False), result.stderr
    return ergon.report()


@pytest.mark.parametrize(
    "options",
    [EVERYTHING, ["-e", "page-faults", "--exclude", "name1"], ["-e", "page-faults", "--scope", "process"]],
    ids=["everything", "filter", "process scope"],
)
def test_every_call_from_many_threads(ergon, crowd, options):
    report = watch(ergon, [*crowd, "crowd"], options)
    expected = {"many": WORKERS * TURNS * 20, "job": WORKERS * TURNS, "short": WORKERS * TURNS // 30}
    expected |= {"owner": 1, "owners": 1000} | {f"name{turn}": WORKERS for turn in range(TURNS)}
    assert report.calls == expected
    assert_whole(report, ["time"])


def test_pauses_while_many_threads_record(ergon, crowd):
    report = watch(ergon, [*crowd, "crowd", "pauses"], EVERYTHING)
    assert 0 < report.calls["many"] <= WORKERS * TURNS * 20
    assert_whole(report, ["time"])


def test_a_fork_and_an_exit_while_many_threads_record(ergon, crowd):
    report = watch(ergon, [*crowd, "exit"], EVERYTHING)
    assert report.calls["many"] >= WORKERS * 1000
    assert report.calls["child"] == 1
