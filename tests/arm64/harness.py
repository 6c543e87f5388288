"""Builds ergon for arm64, runs jobs on Debian's kernel under QEMU, and reads their runs on the host.

QEMU's PMU counts instructions exactly. It has six general counters of 32 bits and a cycle counter.
To run something there, list it in a test module's JOBS and ask for the `guest` fixture. A module that needs
more files there has a function `add_to_root(root)`.
"""

import io
import json
import os
import shutil
import stat
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import pytest

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ergon"
KERNEL = CACHE / "arm64-kernel"
ELFUTILS = CACHE / "arm64-elfutils"
NOBODY = 65534

GLIBC_AND_FRIENDS = ["ld-linux-aarch64.so.1", "libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"]


@dataclass(frozen=True)
class Job:
    """A guest command. It runs with ERGON=1 in a directory of its own, and records into `run` there."""

    name: str
    command: Sequence[str | int]  # starts with the name of a program from programs/
    environment: Mapping[str, str] = field(default_factory=dict)
    sysctls: Mapping[str, int] = field(default_factory=dict)  # undone afterwards
    user: int = 0


class Report:
    """What the host's `ergon report` makes of a run directory."""

    def __init__(self, run: Path, by: str = "unit") -> None:
        document = json.loads(execute([build() / "bin/ergon", "report", run, "--by", by, "--format", "json"]))
        self.run: dict[str, Any] = document["run"]
        self.events: dict[str, dict[str, Any]] = {event["name"]: event for event in self.run["events"]}
        self.warnings: list[dict[str, Any]] = document["diagnostics"]
        self.rows: list[dict[str, Any]] = document["rows"]
        self.ratios: list[dict[str, Any]] = document["ratios"]

    def row(self, unit: str, metric: str) -> dict[str, Any]:
        (row,) = (row for row in self.rows if row["unit"] == unit and row["metric"] == metric)
        return row

    def calls(self) -> dict[str, int]:
        rows = (row for row in self.rows if row["metric"] == "time")
        return {
            row["unit"]: row["calls"] for row in rows if row["unit"] not in ("[all]", "[outside]", "[idle]")
        }


class Guest:
    """The directories that the jobs left, copied to the host."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def output_of(self, job: str) -> str:
        """Standard output and error together, of a job that must have succeeded."""
        output = (self.directory / job / "output").read_text()
        assert (self.directory / job / "status").read_text() == "0\n", output
        return output

    def run_of(self, job: str) -> Path:
        self.output_of(job)
        return self.directory / job / "run"

    def report(self, job: str, by: str = "unit") -> Report:
        return Report(self.run_of(job), by)


def build() -> Path:
    return Path(os.environ.get("ERGON_BUILD") or SOURCE / "build").resolve()


def native_programs() -> Path:
    return build() / "tests/arm64/programs"


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("ERGON")}


def execute(command: Sequence[str | int | Path], environment: Mapping[str, str] | None = None) -> str:
    """Returns the standard output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, f"{words} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def missing(reason: str) -> NoReturn:
    """CI installs everything, so a skip there would hide that these tests had stopped running."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_program(program: str, package: str) -> None:
    if not shutil.which(program):
        missing(f"{program} is not installed; 'make deps' installs {package}")


def cross_build(source: Path, tree: Path, *options: str) -> None:
    require_program("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
    # Flags meant for the host's compiler do not suit this one.
    host_only = ("CFLAGS", "CXXFLAGS", "LDFLAGS", "MAKEFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in host_only}
    toolchain = f"-DCMAKE_TOOLCHAIN_FILE={SOURCE}/cmake/aarch64-linux-gnu.cmake"
    always = [toolchain, "-DERGON_WERROR=ON", "-DCMAKE_RULE_MESSAGES=OFF"]
    execute(["cmake", "-S", source, "-B", tree, *always, *options], environment)
    execute(["cmake", "--build", tree, "--parallel", len(os.sched_getaffinity(0))], environment)


def build_root(root: Path) -> None:
    """Cross-builds ergon and programs/, and lays them out with glibc as an arm64 root filesystem."""
    tree = build() / "tests/arm64/cross"
    options = ["-DERGON_BUILD_CLI=OFF", "-DERGON_BUILD_EXAMPLES=OFF", f"-DARM64_ELFUTILS={ELFUTILS}"]
    cross_build(HERE / "cross", tree, *options)

    (root / "lib").mkdir()
    (root / "bin").mkdir()
    for name in GLIBC_AND_FRIENDS:
        shutil.copy(execute(["aarch64-linux-gnu-g++", f"-print-file-name={name}"]).strip(), root / "lib")
    for name in ("libergon.so.0", "libergon-hooks.so", "libergon-preload.so"):
        shutil.copy(tree / "ergon/lib" / name, root / "lib")
    for path in (tree / "programs").iterdir():
        if path.is_file() and os.access(path, os.X_OK):
            shutil.copy(path, root / "bin")


def describe(job: Job) -> list[str]:
    """The words that guest_init.c reads."""
    environment = {"ERGON": "1", "ERGON_OUTPUT": f"/out/{job.name}/run", **job.environment}
    return [
        *(f"S{name.replace('.', '/')}={value}" for name, value in job.sysctls.items()),
        *(f"E{name}={value}" for name, value in environment.items()),
        f"U{job.user}",
        f"A/bin/{job.command[0]}",
        *(f"A{argument}" for argument in job.command[1:]),
        f"R{job.name}",
    ]


def initramfs(root: Path, jobs: Sequence[Job]) -> bytes:
    """A cpio archive in the "newc" format, with everything readable by every user."""
    entries = [
        ("jobs", stat.S_IFREG, "".join(f"{word}\0" for job in jobs for word in describe(job)).encode())
    ]
    for path in sorted(root.rglob("*")):
        kind, data = (stat.S_IFDIR, b"") if path.is_dir() else (stat.S_IFREG, path.read_bytes())
        entries.append((str(path.relative_to(root)), kind, data))

    archive = bytearray()
    for inode, (name, kind, data) in enumerate([*entries, ("TRAILER!!!", 0, b"")], start=1):
        fields = [inode, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0]
        header = "070701" + "".join(f"{number:08x}" for number in fields) + name + "\0"
        for part in (header.encode(), data):
            archive += part
            archive += bytes(-len(archive) % 4)
    return bytes(archive)


def receive_files(console: bytes, directory: Path) -> None:
    log, marker, files = console.partition(b"ergon-guest-files\n")
    assert marker, f"the guest stopped early:\n{log.decode(errors='replace')}"
    stream = io.BytesIO(files)
    while (header := stream.readline()) != b"end\n":
        size, _, name = header.decode().rstrip("\n").partition(" ")
        assert size.isdigit(), f"the transfer from the guest broke off at {header!r}"
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(stream.read(int(size)))


def boot(root: Path, jobs: Sequence[Job], directory: Path) -> Guest:
    """Runs the jobs one after another, in one boot."""
    require_program("qemu-system-aarch64", "qemu-system-arm")
    if not KERNEL.is_file():
        missing(f"there is no kernel at {KERNEL}; 'make deps' or tests/arm64/fetch.sh fetches it")
    (directory / "initramfs").write_bytes(initramfs(root, jobs))

    # Instructions are counted only with -icount, which also makes each take a nanosecond of guest time.
    machine = "-machine virt -cpu cortex-a57 -smp 1 -m 512 -icount shift=0,sleep=off"
    devices = "-nodefaults -display none -serial stdio -no-reboot"
    # Level 0 keeps kernel messages out of the files on the console. A panic still prints.
    boot_options = "console=ttyAMA0 loglevel=0 panic=-1 cryptomgr.notests rdinit=/bin/guest_init"
    command = ["qemu-system-aarch64", *machine.split(), *devices.split(), "-append", boot_options]
    command += ["-kernel", str(KERNEL), "-initrd", str(directory / "initramfs")]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    receive_files(done.stdout, directory / "out")
    return Guest(directory / "out")
