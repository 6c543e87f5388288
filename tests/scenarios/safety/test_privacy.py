"""A run is its owner's alone: no other user reads or steers it, and no input file starts a command."""

import os
import re
import shutil
import socket
import stat
import tempfile
from pathlib import Path

import pytest
from conftest import NOBODY
from live import running
from support import Ergon

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

KERNELS = (
    "Kind,Agent_Id,Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nKERNEL_DISPATCH,1,1,gemm,1000,2000\n"
)


@pytest.fixture
def shared():
    """ergon in a directory like /tmp."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o1777)
        yield Ergon(Path(name))


def give_away(path):
    for each in (path, *path.rglob("*")):
        os.chown(each, 65534, 65534)
        each.chmod(0o777)


@pytest.mark.parametrize("way", ["run", "raw", "job", "bench", "import", "standalone"])
def test_nothing_in_a_run_is_open_to_others_whatever_the_umask(ergon, way):
    (ergon.directory / "in.yaml").write_text("output_format: [csv]\n")
    (ergon.directory / "1_kernel_trace.csv").write_text(KERNELS)
    program = ergon.steps("b:a e:a fork [ b:b e:b _exit ] wait")
    rank = {"PMI_RANK": 0, "PMI_SIZE": 2, "PMI_JOBID": 1}
    command, variables = {
        "run": ([ergon.binary, "run", "-o", "out/", "-i", "in.yaml", "--", *program], {}),
        "raw": ([ergon.binary, "run", "-o", "out", "--no-archive", "--", *program], {}),
        "job": ([ergon.binary, "run", "-o", "out", "--", *program], rank),
        "bench": ([ergon.binary, "bench", "-o", "out", "--runs", "2", "--", *ergon.steps("b:a e:a")], {}),
        "import": ([ergon.binary, "import", "-o", "out", "1_kernel_trace.csv"], {}),
        "standalone": (ergon.steps("b:a e:a"), {"ERGON": 1, "ERGON_OUTPUT": "out"}),
    }[way]
    result = ergon.execute(*command, env=variables, umask=0)
    assert result.returncode == 0, result.stderr
    made = [ergon.directory / "out", *(ergon.directory / "out").rglob("*")]
    assert len(made) > 3
    assert [path for path in made if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


@as_root
def test_chmod_shares_a_run(shared):
    shared.record("b:work e:work")
    shutil.copy(shared.binary, shared.directory / "ergon")
    refused = shared.execute(*NOBODY, "./ergon", "report", "run")
    assert refused.returncode == 2 and "private" in refused.stderr
    shared.execute("chmod", "-R", "a+rX", "run")
    assert "work" in shared.execute(*NOBODY, "./ergon", "report", "run").stdout


def launchers_socket(pid):
    inodes = {link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir()}
    sockets = re.findall(r"(\d+) @(ergon-[0-9a-f]+)$", Path("/proc/net/unix").read_text(), re.MULTILINE)
    (name,) = [name for inode, name in sockets if f"socket:[{inode}]" in inodes]
    return "\0" + name


def test_only_the_runs_own_processes_are_heard(ergon):
    with (
        running(ergon, "b:a e:a input") as process,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as stranger,
    ):
        stranger.connect(launchers_socket(process.pid))
        stranger.settimeout(10)
        for text in (b"", b"\1", b"something was lost", bytes(8) + b"something was lost"):
            stranger.send(text)
    report = ergon.report()
    assert (report.run["complete"], report.warnings, report.calls["a"]) == (True, [], 1)


@as_root
@pytest.mark.parametrize(("planted", "options"), [("run", ["-o", "run"]), ("ergon-runs", [])])
def test_a_directory_that_another_user_has_put_in_the_way_is_refused(shared, planted, options):
    (shared.directory / planted).mkdir()
    give_away(shared.directory / planted)
    result = shared("run", *options, "--", "true")
    assert result.returncode == 125 and "belongs to another user" in result.stderr
    assert not list((shared.directory / planted).iterdir())


@as_root
def test_a_rank_does_not_join_another_users_run(ergon):
    job = {"PMI_SIZE": 2, "PMI_JOBID": 1}
    ergon.record("b:a e:a", env=job | {"PMI_RANK": 0})
    give_away(ergon.directory / "run")
    result = ergon.record("b:a e:a", env=job | {"PMI_RANK": 1}, status=125)
    assert "holds another run" in result.stderr


@as_root
def test_another_users_run_in_a_shared_directory_is_not_taken_for_the_newest(shared):
    shared.record("b:mine e:mine")
    shared.record("b:theirs e:theirs", output="later")
    give_away(shared.directory / "later")
    assert "mine" in shared("report").stdout


@pytest.mark.parametrize("text", ["on_segment: touch ran #", "jobs: [{on-segment: 'touch ran #'}]"])
def test_an_input_file_cannot_start_a_command(ergon, text):
    (ergon.directory / "in.yaml").write_text(text)
    result = ergon("run", "-i", "in.yaml", "--", *ergon.steps("b:a e:a"))
    assert result.returncode == 125 and "--on-segment" in result.stderr
    assert [path.name for path in ergon.directory.iterdir()] == ["in.yaml"]


def test_an_input_file_cannot_write_through_links_that_came_with_it(ergon):
    host = ergon.directory / "out" / f"host-{socket.gethostname()}"
    host.mkdir(parents=True)
    (ergon.directory / "precious").write_text("kept")
    for name in ("summary.new", "detail-0"):
        (host / name).symlink_to(ergon.directory / "precious")
    (ergon.directory / "in.yaml").write_text("output_directory: out\n")
    assert ergon("run", "-i", "in.yaml", "--", *ergon.steps("b:a e:a")).returncode == 125
    assert (ergon.directory / "precious").read_text() == "kept"
