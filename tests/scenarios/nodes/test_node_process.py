"""One process for each node, whichever ranks come and go."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from launchers import HeldRank, by_variables, node_processes, runs, summaries, wait_until
from live import running
from support import clean_environment
from surviving import preloading
from warning_codes import is_printed


def successor(ergon, dead):
    return wait_until(lambda: set(node_processes(ergon)) - {dead}).pop()


def descriptors_of(pid):
    held = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(link))
    return held


def blocks(pid, number):
    return (
        int(re.search(r"SigBlk:\s+(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16) >> number - 1 & 1
    )


def listening_names(node):
    """Those that anybody may connect to: abstract names have no permissions."""
    held = descriptors_of(node)
    rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    listening = [row[7] for row in rows if f"socket:[{row[6]}]" in held and row[3] == "00010000"]
    return [name for name in listening if name.startswith("@")]


def lacking(*features):
    """The variables for a filesystem without `flock`, or without `sockets`."""
    shims = [str(preloading(f"no_{feature}")["LD_PRELOAD"]) for feature in features]
    return preloading("") | {"LD_PRELOAD": " ".join(shims)}


@pytest.mark.parametrize("lacks", ["", "flock", "sockets", "flock sockets"])
def test_one_process_serves_the_node_until_its_last_rank_ends(ergon, lacks):
    env = lacking(*lacks.split())
    first, second, third = (HeldRank(ergon, rank, 3, env=env) for rank in range(3))
    (node,) = node_processes(ergon)
    assert bool(list(ergon.directory.glob("run/*/node-*.lock"))) == ("flock" not in lacks)
    assert bool(listening_names(node)) == ("sockets" in lacks)
    # Its parent leaves, and its pipes close with it.
    assert summaries(first.release()) == 0
    second.kill()
    assert node_processes(ergon) == [node]
    assert summaries(third.release()) == 1
    wait_until(lambda: not node_processes(ergon))
    assert not list(ergon.directory.glob("run/*/node-*"))
    assert ergon.report().calls == {"work": 3}


def test_ranks_need_not_share_a_network_namespace(ergon):
    if ergon.execute("unshare", "-n", "true").returncode:
        pytest.skip("needs the right to make one")
    ranks = [HeldRank(ergon, rank, 2, prefix=["unshare", "-n"]) for rank in range(2)]
    assert len(node_processes(ergon)) == 1
    assert [summaries(rank.release()) for rank in ranks] == [0, 1]


def test_ranks_that_start_at_once_elect_one(ergon):
    script = 'for r in $(seq 0 15); do OMPI_COMM_WORLD_RANK=$r "$@" <&3 & done 3<&0; wait'
    command = ["sh", "-c", script, "sh", ergon.binary, "run", "--", "sh", "-c", "echo; cat"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = clean_environment(**by_variables(0, 16))
    with subprocess.Popen(command, cwd=ergon.directory, env=env, text=True, **pipes) as job:
        assert job.stdout.read(16) == "\n" * 16
        assert len(node_processes(ergon)) == 1
        assert summaries(job.communicate(timeout=60)[1]) == 1
    assert len(runs(ergon)) == 1


def test_it_is_cut_loose_from_the_rank_that_started_it(ergon):
    cpus = os.sched_getaffinity(0)
    ours, theirs = socket.socketpair()
    rank = HeldRank(ergon, 0, 1, prefix=["taskset", "-c", str(min(cpus))], pass_fds=[theirs.fileno()])
    (node,) = node_processes(ergon)
    held = {os.readlink(f"/proc/{node}/fd/{fd}") for fd in range(3)}
    assert held == {"/dev/null"}
    assert os.readlink(f"/proc/self/fd/{theirs.fileno()}") not in descriptors_of(node)
    assert os.getsid(node) == node
    assert os.sched_getaffinity(node) >= cpus
    assert Path(f"/proc/{node}/cmdline").read_text().strip("\0") == "ergon-node"
    # As a batch system does at the time limit.
    os.kill(node, signal.SIGTERM)
    wait_until(lambda: re.search(r"ShdPnd:\s+0+\n", Path(f"/proc/{node}/status").read_text()))
    assert node_processes(ergon) == [node]
    rank.release()
    assert not Path(f"/proc/{node}").exists(), "not even as a zombie"
    ours.close()
    theirs.close()


def test_a_survivor_replaces_it_and_still_knows_who_has_ended(ergon):
    first, second = HeldRank(ergon, 0, 2), HeldRank(ergon, 1, 2)
    first.release()
    (node,) = node_processes(ergon)
    for _ in range(2):
        os.kill(node, signal.SIGKILL)
        node = successor(ergon, node)
    assert summaries(second.release()) == 1


def test_it_finishes_by_itself_when_every_rank_is_killed(ergon):
    ranks = [HeldRank(ergon, rank, 2) for rank in range(2)]
    for rank in ranks:
        rank.kill()
    wait_until(lambda: not node_processes(ergon))
    assert not [*ergon.directory.glob("run/*/node-*"), *ergon.directory.glob("run/ergon-job*")]
    assert ergon.report().calls == {"work": 2}


def test_a_late_rank_starts_another_and_prints_the_summary(ergon):
    assert summaries(HeldRank(ergon, 1, 2).release()) == 0
    assert node_processes(ergon) == []
    late = HeldRank(ergon, 0, 2)
    assert len(node_processes(ergon)) == 1
    assert summaries(late.release()) == 1
    assert ergon.report().calls == {"work": 2}


with_pgrep = pytest.mark.skipif(not shutil.which("pgrep"), reason="needs pgrep")


@with_pgrep
def test_it_lasts_across_passes(ergon):
    (ergon.directory / "in.txt").write_text("pmc: page-faults\npmc: task-clock\n")
    result = ergon("run", "-i", "in.txt", "--", "sh", "-c", "pgrep -x -P $PPID ergon-node")
    first, second = result.stdout.split()
    assert first == second


@with_pgrep
def test_a_lone_run_that_neither_samples_nor_archives_has_none(ergon):
    finds = ["sh", "-c", "pgrep -x -P $PPID ergon-node"]
    assert ergon("run", "--no-archive", "--no-stacks", "--", *finds).returncode == 1


def test_a_signal_ends_the_wait_for_it(ergon):
    rank = HeldRank(ergon, 0, 1)
    (node,) = node_processes(ergon)
    os.kill(node, signal.SIGSTOP)
    rank.process.stdin.close()
    # While the command runs it blocks both.
    wait_until(
        lambda: not blocks(rank.process.pid, signal.SIGCHLD) and blocks(rank.process.pid, signal.SIGTERM)
    )
    rank.process.terminate()
    assert rank.process.wait(60) == 0
    assert is_printed("node-process-left", rank.process.stderr.read())
    os.kill(node, signal.SIGCONT)
    wait_until(lambda: not node_processes(ergon))
    assert ergon.report().run["complete"]


def test_only_its_own_user_can_reach_it_or_take_its_lock(ergon):
    rank = HeldRank(ergon, 0, 2, umask=0)
    files = ergon.directory.glob("run/*/node-*")
    assert {file.suffix: file.stat().st_mode & 0o777 for file in files} == {".lock": 0o600, ".socket": 0o600}
    rank.release()


def test_outside_a_job_nobody_can_reach_it(ergon):
    with running(ergon, "b:a e:a input"):
        (node,) = node_processes(ergon)
        assert not listening_names(node) and not list(ergon.directory.glob("run/*/*.socket"))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs the right to become another user")
def test_where_its_name_must_be_public_it_hangs_up_on_another_user(ergon):
    rank = HeldRank(ergon, 0, 1, env=lacking("sockets"))
    (node,) = node_processes(ergon)
    (name,) = listening_names(node)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as stranger:
        os.seteuid(65534)
        try:
            stranger.connect("\0" + name[1:])
        finally:
            os.seteuid(0)
        assert stranger.recv(8) == b""
    assert summaries(rank.release()) == 1


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("command", ["./absent", "./bad-interpreter"])
def test_a_run_whose_command_could_not_start_is_removed(ergon, command, size):
    (ergon.directory / "bad-interpreter").write_text("#!/absent\n")
    (ergon.directory / "bad-interpreter").chmod(0o755)
    for rank in range(size):
        assert ergon("run", "--sample", "--", command, env=by_variables(rank, size)).returncode == 127
    assert not list(ergon.directory.glob("ergon-runs/*"))
