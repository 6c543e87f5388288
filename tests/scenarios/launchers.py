"""Real job launchers, on one node or on two that differ by host name, in private namespaces on loopback.

The `launcher` fixture is each in turn: `launcher(4, ergon.binary, "run", ...)` starts four ranks."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support import clean_environment

NODES = ("nodeA", "nodeB")

# The namespace's first process: it reaps orphans, and takes everything with it when its stdin closes.
CLUSTER = """
ip link set lo up && ip addr add 127.0.0.2/8 dev lo && hostname login && mount --bind hosts /etc/hosts || exit
echo ready
read -r _
"""

SSH = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
exec unshare -u sh -c "hostname $host; $*"
"""

SLURM_CONF = """
ClusterName=test
SlurmctldHost=login(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
MailProg=/bin/true
ReturnToService=2
NodeName=nodeA NodeAddr=127.0.0.1 Port=17001 CPUs=8
NodeName=nodeB NodeAddr=127.0.0.1 Port=17002 CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
"""

SLURM_START = """
munged -f --key-file key --socket "$PWD/munge.socket" --pid-file pid --seed-file seed --log-file log
slurmctld -D &
until scontrol ping; do sleep 0.05; done
for node in nodeA nodeB; do
    unshare -u sh -c "hostname $node; exec slurmd -D -N $node" &
done
until [ "$(sinfo -h -o %t)" = idle ]; do sleep 0.05; done
"""


def wait_until(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return value


def need(*programs, installer="make deps"):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}; '{installer}' installs it")


class Cluster:
    """Network, mount, host-name and pid namespaces that last for as long as this does."""

    def __init__(self, home, first_process):
        self.home = home
        self.first_process = first_process
        self.ssh = home / "ssh"
        self.ssh.write_text(SSH)
        self.ssh.chmod(0o755)
        self.has_slurm = False

    def enter(self, directory):
        """What goes before a command that is to run inside."""
        namespaces = ["nsenter", "-t", str(self.first_process), "-n", "-m", "-u", "-p"]
        return [*namespaces, "env", "-C", str(directory), "OMPI_MCA_oob_tcp_if_include=lo"]

    def slurm(self, directory):
        """As enter(), with Slurm running."""
        need("munged", "slurmctld", "slurmd", "srun", installer="scripts/deps.sh slurm")
        setting = f"SLURM_CONF={self.home}/slurm.conf"
        if not self.has_slurm:
            (self.home / "slurm.conf").write_text(SLURM_CONF.format(home=self.home))
            (self.home / "key").write_bytes(os.urandom(128))
            (self.home / "key").chmod(0o600)
            with (self.home / "slurm.log").open("w") as log:
                command = [*self.enter(self.home), setting, "sh", "-c", SLURM_START]
                subprocess.run(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=90, check=True
                )
            self.has_slurm = True
        return [*self.enter(directory), setting]


@contextmanager
def private_cluster():
    need("ip", "unshare", "nsenter")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        home.chmod(0o755)
        (home / "hosts").write_text("127.0.0.1 localhost login\n127.0.1.1 nodeA\n127.0.1.2 nodeB\n")
        command = [
            "unshare",
            "-n",
            "-m",
            "-u",
            "-p",
            "-f",
            "--kill-child",
            "--mount-proc",
            "bash",
            "-c",
            CLUSTER,
        ]
        with subprocess.Popen(command, cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outer:
            if not outer.stdout.readline():
                pytest.skip("needs the right to make namespaces")
            yield Cluster(home, int(subprocess.check_output(["pgrep", "-P", str(outer.pid)])))


class Launcher:
    def __init__(self, ergon, enter, words, hosts):
        self.ergon = ergon
        self.enter = enter
        self.words = words
        self.hosts = hosts

    def command(self, size):
        """The launcher's own words, for `size` ranks in equal blocks on its hosts."""
        each = -(-size // len(self.hosts))
        slots = ",".join(f"{host}:{each}" for host in self.hosts)
        return [str(word).format(size=size, each=each, slots=slots) for word in self.words]

    def __call__(self, size, *command, **options):
        options = {"stdin": subprocess.DEVNULL, "timeout": 60} | options
        # Open MPI's jobs would otherwise create and remove one session directory at the same time.
        with tempfile.TemporaryDirectory() as session:
            setting = f"OMPI_MCA_orte_tmpdir_base={session}"
            return self.ergon.execute(*self.enter, setting, *self.command(size), *command, **options)


OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "{size}"]
MPICH = ["mpiexec.hydra", "-n", "{size}"]
LAUNCHERS = ("open-mpi", "mpich", "open-mpi-two-nodes", "mpich-two-nodes", "slurm")

# In a shell under any of them.
RANK = "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}"


def make_launcher(name, ergon, cluster):
    if name == "slurm":
        return Launcher(
            ergon,
            cluster.slurm(ergon.directory),
            ["srun", "-N2", "-n{size}", "--ntasks-per-node={each}"],
            NODES,
        )
    words = OPEN_MPI if name.startswith("open-mpi") else MPICH
    need(words[0])
    if not name.endswith("two-nodes"):
        return Launcher(ergon, cluster.enter(ergon.directory), words, ("login",))
    if words is OPEN_MPI:
        # Without the hwloc component, daemons on one machine need share nothing.
        remote = ["--mca", "plm_rsh_agent", cluster.ssh, "--mca", "rtc", "^hwloc", "--host", "{slots}"]
    else:
        remote = ["-launcher", "ssh", "-launcher-exec", cluster.ssh, "-hosts", "{slots}"]
    return Launcher(ergon, cluster.enter(ergon.directory), [words[0], *remote, *words[1:]], NODES)


def by_variables(rank, size, job="a"):
    """What Open MPI would give a rank, for tests that must start each one themselves."""
    return {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": size, "PMIX_NAMESPACE": job}


class HeldRank:
    """An `ergon run` whose command does one span and then waits until it is released."""

    def __init__(self, ergon, rank, size, *options, env=None, prefix=(), **more):
        steps = ergon.steps("b:work e:work print:ready input")
        self.process = subprocess.Popen(
            [*ergon.prefix, *prefix, ergon.binary, "run", "-o", "run", *options, "--", *steps],
            cwd=ergon.directory,
            env=clean_environment(**by_variables(rank, size), **(env or {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **more,
        )
        assert self.process.stdout.readline(), self.process.stderr.read()

    def release(self):
        """Returns what it printed, once nothing holds its pipes any more."""
        printed = self.process.communicate("\n", timeout=60)[1]
        assert self.process.returncode == 0, printed
        return printed

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate(timeout=60)


def node_processes(ergon):
    """The pids of the live node processes that were started in ergon's directory."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_named = (process / "comm").read_text() == "ergon-node\n"
            if is_named and (process / "cwd").readlink() == ergon.directory:
                found.append(int(process.name))
    return found


def runs(ergon):
    return sorted(path.parent for path in ergon.directory.rglob("ergon-run"))


def summaries(printed):
    return len(re.findall(r" wall time, \d[\d,]* spans? on ", printed))
