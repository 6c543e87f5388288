"""Samples are named from the very file that was mapped, whatever becomes of its path."""

import shlex
import shutil
import struct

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


def test_program_headers_may_lie_past_the_first_page(perf, built):
    """As BOLT and patchelf leave them. lld's code is not at its offset in the file, so they are needed."""
    tool("ld.lld", "--version")
    library = perf.directory / "moved.so"
    tool("gcc", "-O2", "-shared", "-fPIC", "-fuse-ld=lld", PROGRAMS / "spin_library.c", "-o", library)
    data = bytearray(library.read_bytes())
    (table,), (size, count) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<HH", data, 54)
    headers = data[table : table + size * count]
    struct.pack_into("<I", headers, 0, 0)  # PT_PHDR would say that they are loaded
    struct.pack_into("<Q", data, 32, 1 << 18)
    library.write_bytes(data.ljust(1 << 18, b"\0") + headers)
    assert whole_time(record(perf, built, "load ./moved.so call spin 150"), "spin") > 100 * MS


def test_processes_share_the_image_of_a_deleted_library(unprivileged, built):
    """It is too large for the sampler to keep two."""
    padding = unprivileged.directory / "padding.c"
    padding.write_text("const char padding[30 << 20] = {1};")
    sources = [PROGRAMS / "spin_library.c", padding]
    tool("gcc", "-O2", "-shared", "-fPIC", *sources, "-o", unprivileged.directory / "large.so")
    stacks = record(unprivileged, built, "load ./large.so sh 'rm large.so' fork call spin 200")
    assert whole_time(stacks, "spin") > 300 * MS, stacks


def test_a_deleted_binary_is_let_go_once_no_process_maps_it(perf, built):
    script = """./loader load ./first.so call first 30 && rm first.so || exit 1
        held() {
            for process in $(grep -ls ^ergon /proc/[0-9]*/comm | xargs dirname); do
                ls -l $process/fd; cat $process/maps
            done 2>/dev/null | grep -q "$PWD/first.so"
        }
        for turn in $(seq 200); do held || exit 0; sleep 0.2; done; exit 1"""
    (perf.directory / "script").write_text(script)
    sources = [perf.directory / f"{name}.c" for name in ("early", "later")]
    for source in sources:
        source.write_text(f'#define NAME {source.stem}\n#include "{PROGRAMS}/spin_library.c"')
    tool("gcc", "-O2", "-shared", "-fPIC", *sources, "-o", perf.directory / "kept.so")
    steps = "load ./kept.so call early 30 sh 'rm kept.so; sh script' call later 100"
    stacks = record(perf, built, steps)
    assert whole_time(stacks, "first") > 0 and whole_time(stacks, "later") > 50 * MS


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
