"""Buffers leave the program its memory, outlive a kill, and are freed in the end."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from situations import limit, unsanitized
from support import SANITIZED, Ergon, clean_environment
from surviving import id_of, kill_collectors, preloading

MIB = 1 << 20
WEEK_S = 7 * 24 * 3600
ALONE = {"ERGON": 1, "ERGON_OUTPUT": "run", "ERGON_EVENTS": "page-faults"}
# Enough to fill a small buffer of 16 KiB, at 6 bytes or more a span.
BUSY = 3000


def threads(count, spans=1):
    """They stay alive, and the script goes on when all have done their work."""
    work = f"repeat:{spans} [ b:a e:a ]"
    return f"stack:65536 repeat:{count} [ thread [ {work} post:0 await:1 ] ] repeat:{count} [ await:0 ]"


@contextlib.contextmanager
def held(ergon, script, env=ALONE, **options):
    """Runs the script, and kills all of its processes afterwards. Nobody is left to collect."""
    with subprocess.Popen(
        [*ergon.prefix, *ergon.steps(f"{script} print:ready input")],
        cwd=ergon.directory,
        env=clean_environment(**env),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        **options,
    ) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            kill_collectors(ergon.directory)
            os.killpg(process.pid, signal.SIGKILL)
            process.stdout.read()


def killed(ergon, script, **more):
    with held(ergon, script, **more):
        pass


class Container(Ergon):
    """ergon with a /dev/shm of Docker's size, and System V segments and a /var/tmp of its own."""

    def __init__(self, directory, pid):
        super().__init__(directory, prefix=["nsenter", "-t", str(pid), "-m", "-i", "-w"])
        self.shm = Path(f"/proc/{pid}/root/dev/shm")
        self.spool = Path(f"/proc/{pid}/root/var/tmp/ergon-buffers-{os.geteuid()}")

    def shell(self, command):
        return self.execute("sh", "-c", command, check=True).stdout

    def segments(self):
        """Those with a key: one without goes with its last user."""
        return [
            line for line in self.shell("cat /proc/sysvipc/shm").splitlines()[1:] if line.split()[0] != "0"
        ]

    def in_memory(self):
        return [*self.shm.iterdir(), *self.segments()]

    def later_run(self):
        assert self("run", "-q", "-e", "time", "--", "true").returncode == 0


@pytest.fixture
def container(tmp_path):
    setup = "mount -t tmpfs -o size=64m none /dev/shm && mount -t tmpfs none /var/tmp && echo && read line"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-m", "-i", "sh", "-c", setup], cwd=tmp_path, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs the right to mount")
        yield Container(tmp_path, holder.pid)


@pytest.fixture(params=["file", "segment"])
def either_kind(request, container):
    if request.param == "segment":
        container.shell("mount -o remount,ro /dev/shm")
    return container


def test_all_processes_together_take_at_most_a_tenth_of_a_small_shm_and_survive_a_kill(container):
    worker = f"fork [ {threads(100, BUSY)} print:ready input ]"
    with held(container, f"repeat:5 [ {worker} ] {threads(100, BUSY)}") as process:
        for _ in range(5):
            process.stdout.readline()
        assert 0 < shutil.disk_usage(container.shm).used <= 64 * MIB / 10
    report = container.report()
    assert report.calls == {"a": 600 * BUSY} and not report.warned("private-buffer")
    assert SANITIZED or report["a", "page-faults"]["total"] == 0
    assert container.in_memory() == []


def test_a_clean_exit_frees_every_buffer(either_kind):
    script = f"repeat:20 [ thread [ b:a e:a sleep:20000 ] ] join repeat:{BUSY} [ b:b e:b ]"
    either_kind.execute(*either_kind.steps(script), env=ALONE, check=True)
    assert either_kind.in_memory() == []
    assert either_kind.report().calls == {"a": 20, "b": BUSY}


def test_buffers_are_for_their_owner_alone(either_kind):
    with held(either_kind, "b:a e:a", umask=0):
        modes = [f"{file.stat().st_mode & 0o777:o}" for file in either_kind.shm.iterdir()]
        assert modes + [line.split()[2] for line in either_kind.segments()] == ["600"]


def test_with_no_shared_memory_at_all_buffers_are_private_and_the_report_says_so(container):
    container.shell("mount -o remount,ro /dev/shm && echo 0 > /proc/sys/kernel/shmmni")
    report = container.profile("repeat:100000 [ b:a e:a ] repeat:2000 [ b:deep ] repeat:2000 [ e:deep ]")
    assert report.calls == {"a": 100_000, "deep": 2000} and report.warned("private-buffer")
    assert "unavailable" in container("doctor", "buffers").stdout


def footprint(ergon, script, env, **options):
    """The bytes of address space, and the number of mappings."""
    with held(ergon, script, env, **options) as process:
        lines = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in lines]
    return sum(int(end, 16) - int(start, 16) for start, end in ranges), len(ranges)


@unsanitized("has mappings of its own for each thread")
def test_many_threads_take_little_address_space_and_few_mappings(ergon):
    """With time alone there are no mappings of perf's, which have a quota of their own."""
    bytes_alone, mappings_alone = footprint(ergon, threads(1000), {})
    size, mappings = footprint(ergon, threads(1000), ALONE | {"ERGON_EVENTS": "time"})
    assert size - bytes_alone < 1000 * 64 * 1024 and mappings - mappings_alone < 1000 / 4
    assert ergon.report().calls == {"a": 1000}


@unsanitized("reserves terabytes of address space")
def test_busy_threads_keep_small_buffers_under_a_limit_on_the_address_space(ergon):
    options = {"preexec_fn": limit(resource.RLIMIT_AS, 512 * MIB)}
    alone, _ = footprint(ergon, threads(256, BUSY), {}, **options)
    size, _ = footprint(ergon, threads(256, BUSY), ALONE, **options)
    assert size - alone < 512 * MIB / 10 and ergon.report().calls == {"a": 256 * BUSY}


def test_a_token_holds_while_its_threads_stack_grows(ergon):
    assists = "thread [ repeat:2000 [ assist:0 b:help e:help assisted ] ]"
    report = ergon.profile(
        f"b:outer current:0 {assists} repeat:9000 [ b:deep ] join repeat:9000 [ e:deep ] e:outer"
    )
    assert (report.calls["help"], report.calls["deep"], report.warnings) == (2000, 9000, [])


def test_a_deep_stack_of_open_spans_survives_a_kill(ergon):
    killed(ergon, f"repeat:9000 [ b:deep ] repeat:{BUSY} [ b:a e:a ]")
    assert ergon.report().calls == {"a": BUSY, "deep [open]": 9000}


def test_a_later_run_collects_what_a_dead_one_left(either_kind):
    killed(either_kind, threads(20))
    assert either_kind.in_memory()
    either_kind.later_run()
    assert either_kind.in_memory() == [] and not either_kind.spool.exists()
    assert Ergon(either_kind.directory).report().calls == {"a": 20}


def test_a_later_run_leaves_a_live_one_alone(either_kind):
    with held(either_kind, threads(20)):
        before = len(either_kind.in_memory())
        either_kind.later_run()
        assert either_kind.report().warned("still-running") and len(either_kind.in_memory()) == before


def test_a_later_run_frees_the_memory_of_a_moved_run_and_loses_nothing(either_kind):
    killed(either_kind, threads(20))
    either_kind.shell("mv run moved")
    either_kind.later_run()
    assert either_kind.in_memory() == []
    assert either_kind.report(directory="moved").calls == {"a": 20}
    assert list(either_kind.spool.iterdir()) == []


def test_what_a_removed_run_left_leaves_memory_at_once_and_the_disk_after_a_week(container):
    killed(container, threads(20))
    container.shell("rm -r run")
    container.later_run()
    assert container.in_memory() == []
    for file in container.spool.iterdir():
        os.utime(file, (0, time.time() - WEEK_S - 60))
    container.later_run()
    assert list(container.spool.iterdir()) == []


def test_another_programs_segment_stays_however_old_and_whatever_its_key(container):
    """ftok() gives keys like ergon's."""
    make = (
        "from ctypes import *; libc = CDLL(None); libc.shmat.restype = c_void_p;"
        "memset(libc.shmat(libc.shmget(c_int(0xE7601234), 4096, 0o1600), None, 0), 1, 4096)"
    )
    container.execute(sys.executable, "-c", make, check=True)
    (before,) = container.segments()
    container.record("b:a e:a", env=preloading("next_month"))
    assert [line.split()[:2] for line in container.segments()] == [before.split()[:2]]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_file_is_not_taken_for_a_buffer_of_that_name(container):
    killed(container, "b:a e:a")
    (pool,) = container.shm.iterdir()
    os.chown(pool, 65534, 65534)
    report = container.report()
    assert report.calls == {} and report.warned("buffer-gone", file="0.buf")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_buffers_are_found_where_the_runs_files_show_another_owner_but_not_for_a_copy(either_kind):
    """NFS shows root's files as nobody's."""
    killed(either_kind, "b:a e:a")
    either_kind.shell("chown -hR 65534 run && cp -a run copy")
    assert either_kind.report(directory="copy").calls == {}
    assert either_kind.report().calls == {"a": 1} and either_kind.in_memory() == []


def test_a_full_disk_keeps_no_buffer_in_memory_and_a_report_with_room_collects_them(container):
    container.shell("mkdir disk && mount -t tmpfs -o size=200k none disk")
    container.record(threads(100), output="disk/run")
    assert container.in_memory() == [] and list(container.spool.iterdir())
    container.shell("mount -o remount,size=8m disk")
    assert container.report(directory="disk/run").calls == {"a": 100}
    assert list(container.spool.iterdir()) == []


@pytest.mark.parametrize("who", ["writer", "reader", "writer reader"])
def test_a_live_buffer_is_kept_where_locks_fail(ergon, who):
    shim = preloading("no_flock")
    reader = shim if "reader" in who else {}
    env = ALONE | {"ERGON_BUFFER_DIR": "buffers"} | (shim if "writer" in who else {})
    with held(ergon, "b:a e:a print:ready input b:a e:a", env) as process:
        assert "still running" in ergon("report", "run", "--format", "json", env=reader).stdout
        process.stdin.write(b"\n")
        process.stdin.flush()
        process.stdout.readline()
    ergon("report", "run", env=reader)
    assert list((ergon.directory / "buffers").iterdir()) == []
    assert ergon.report().calls == {"a": 2}


def link_into(ergon, target):
    """Makes a finished run, and gives its process one more lane."""
    ergon.execute(*ergon.steps("b:a e:a"), env=ALONE, check=True)
    (meta,) = ergon.directory.glob("run/*/*/meta")
    (meta.parent / "1.buf").symlink_to(target(id_of(ergon.directory / "run")))


@pytest.mark.parametrize("name", ["ergon-notes.txt", "ergon-{}-1-1-1.16384"])
@pytest.mark.parametrize("content", [b"", bytes(20_000)], ids=["empty", "zeros"])
def test_a_report_removes_no_other_file_that_a_link_names(ergon, name, content):
    def create(run_id):
        file = ergon.directory / name.format(run_id)
        file.write_bytes(content)
        return file

    link_into(ergon, create)
    assert ergon.report().warned("buffer-damaged", "file-damaged", file="1.buf")
    assert [file.read_bytes() for file in ergon.directory.glob("ergon-*")] == [content]


@pytest.mark.parametrize("has_marker", [True, False])
def test_a_report_neither_reads_nor_removes_another_runs_buffer(ergon, has_marker):
    env = ALONE | {"ERGON_OUTPUT": "other", "ERGON_BUFFER_DIR": "buffers"}
    killed(ergon, f"b:a e:a {threads(1, 5)}", env=env)
    (link,) = ergon.directory.glob("other/*/*/1.buf")
    link_into(ergon, lambda _: os.readlink(link))
    if not has_marker:
        (ergon.directory / "run/ergon-run").unlink()
    assert ergon.report().calls == {"a": 1}
    assert ergon.report(directory="other").calls == {"a": 6}


def test_a_live_run_copied_with_its_links_followed_is_whole(ergon):
    with held(ergon, threads(20)):
        ergon.execute("cp", "-rL", "run", "copy", check=True)
    assert ergon.report(directory="copy").calls == ergon.report().calls == {"a": 20}


@pytest.mark.parametrize("cause", ["setuid:65534", "system:mv run moved"])
def test_a_worker_that_cannot_see_its_run_leaves_no_buffer_behind_while_the_run_goes_on(container, cause):
    script = "fork [ b:a e:a _exit:0 ] wait print:ready input"
    steps = [cause, *script.split()]
    with subprocess.Popen(
        [*container.prefix, container.binary, "run", "-q", "-o", "run", "--", *container.steps(steps)],
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as launcher:
        assert launcher.stdout.readline() == b"ready\n"
        directory = "moved" if "moved" in cause else "run"
        assert container.report(directory=directory).calls == {"a": 1}
        assert container.segments() == []
        assert {file.lstat().st_uid for file in container.directory.glob(f"{directory}/**/*")} == {0}
        launcher.communicate(b"\n")
