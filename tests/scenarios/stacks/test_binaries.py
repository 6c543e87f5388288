"""Samples are named from the very file that was mapped, whatever becomes of its path."""

import shlex
import shutil

import pytest
from runtimes import NO_LEAK_CHECK
from symbols import tool
from unwinding import PROGRAMS, folded_stacks, time_in

MS = 1e6


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The two libraries have their functions at the same address."""
    place = tmp_path_factory.mktemp("binaries")
    tool("gcc", "-O2", PROGRAMS / "loader.c", "-o", place / "loader")
    for name in ("first", "other"):
        source = PROGRAMS / "spin_library.c"
        tool("gcc", "-O2", "-shared", "-fPIC", f"-DNAME={name}", source, "-o", place / f"{name}.so")
    return place


def record(ergon, built, steps, before=()):
    shutil.copytree(built, ergon.directory, dirs_exist_ok=True, copy_function=shutil.copy)
    ergon.directory.chmod(0o777)
    command = ("run", "-q", "-o", "run", "--stacks=997", "--", *before, "./loader", *shlex.split(steps))
    result = ergon(*command, env=NO_LEAK_CHECK)
    assert result.returncode == 0, result.stderr
    return folded_stacks(ergon.binary, ergon.directory / "run")


def whole_time(stacks, function):
    return time_in(stacks, f"_start;.*;main;{function}(;.*)?")


@pytest.mark.parametrize("user", ["perf", "unprivileged"])
@pytest.mark.parametrize(
    "steps",
    [
        "load ./first.so sh 'rm first.so loader'",
        "memfd first.so",
        "load ./first.so sh 'rm first.so && mkfifo first.so'",
        "load ./first.so sh 'mv other.so first.so'",
    ],
)
def test_a_library_that_is_gone_before_its_first_sample_keeps_its_names(request, built, user, steps):
    stacks = record(request.getfixturevalue(user), built, f"{steps} call first 150")
    assert whole_time(stacks, "first") > 100 * MS, stacks
    assert not any("other" in stack.split(";") for stack in stacks)


def test_a_file_that_is_rewritten_under_its_inode_is_another_binary(perf, built):
    steps = "load ./first.so call first 150 unload sh 'sleep 0.3; cat other.so >first.so'"
    stacks = record(perf, built, f"{steps} load ./first.so call other 150")
    assert [100 * MS < whole_time(stacks, name) < 200 * MS for name in ("first", "other")] == [True, True]


def test_a_file_that_is_rewritten_at_once_gives_no_false_name(perf, built):
    steps = "load ./first.so call first 3 unload sh 'cat other.so >first.so; cp first.so other.so'"
    stacks = record(perf, built, steps)
    assert stacks and time_in(stacks, ".*;other(;.*)?") == 0


def test_a_path_means_the_file_in_the_programs_own_mount_namespace(perf, private_mounts, built):
    private_mounts("true")
    before = ["unshare", "-m", "sh", "-c", 'mount --bind other.so first.so && exec "$@"', "sh"]
    stacks = record(perf, built, "load ./first.so call other 150", before)
    assert whole_time(stacks, "other") > 100 * MS and whole_time(stacks, "first") == 0


def test_more_libraries_than_stay_open_all_get_their_names(perf, built):
    for number in range(200):
        shutil.copy(built / "first.so", perf.directory / f"{number}.so")
    steps = " ".join(f"load ./{number}.so call first 2" for number in range(200))
    stacks = record(perf, built, steps)
    assert whole_time(stacks, "first") > 300 * MS
    assert time_in(stacks, r".*;main;\d+\.so\+.*") == 0
