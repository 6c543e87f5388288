"""The recorder alone, on glibc and on musl: cross-built, run with ERGON=1, and reported on the host."""

import re
import shutil
from pathlib import Path

import pytest
from harness import CACHE, HERE, SOURCE, Guest, Job, build, cross_build, execute, missing

MUSL = CACHE / "arm64-musl"
PROGRAMS = [f"{libc}-{link}" for libc in ("glibc", "musl") for link in ("shared", "static")]
EVENTS = {"ERGON_EVENTS": "page-faults,instructions:u"}
JOBS = [Job(name, [name, "mixed", 10, 100], EVENTS, {"kernel.perf_user_access": 1}) for name in PROGRAMS]


def musl_flags(tree: Path) -> list[str]:
    """What Debian's musl-gcc adds, for a musl that is unpacked in the cache."""
    if not MUSL.is_dir():
        missing(f"there is no musl at {MUSL}; 'make deps' or tests/arm64/fetch.sh fetches it")
    specs = (MUSL / "usr/lib/aarch64-linux-musl/musl-gcc.specs").read_text()
    tree.mkdir(exist_ok=True)
    (tree / "musl.specs").write_text(specs.replace("/usr/", f"{MUSL}/usr/"))
    return [f"-specs={tree}/musl.specs", f"-L{MUSL}/lib/aarch64-linux-musl"]


def add_to_root(root: Path) -> None:
    for libc in ("glibc", "musl"):
        tree = build() / "tests/arm64" / libc
        flags = musl_flags(tree) if libc == "musl" else []
        # Unoptimised, to save time.
        options = [
            "-DERGON_RECORDER_ONLY=ON",
            "-DCMAKE_BUILD_TYPE=None",
            f"-DCMAKE_C_FLAGS={' '.join(flags)}",
        ]
        cross_build(SOURCE, tree, *options)
        prefix = root / libc
        execute(["cmake", "--install", tree, "--prefix", prefix])

        command = ["aarch64-linux-gnu-gcc", *flags, f"-I{prefix}/include", f"-I{tree}/kernel-headers", "-O2"]
        command += [f"{HERE}/programs/known_work.c", f"-L{prefix}/lib", "-lergon"]
        execute([*command, f"-Wl,-rpath,/{libc}/lib", "-o", root / f"bin/{libc}-shared"])
        execute([*command, "-static", "-o", root / f"bin/{libc}-static"])
    shutil.copy(MUSL / "lib/ld-musl-aarch64.so.1", root / "lib")


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_run_is_copied_off_and_reported_on_the_host(guest: Guest, program: str) -> None:
    report = guest.report(program)
    assert guest.output_of(program) == ""
    assert report.run["complete"]
    assert report.calls() == {"warm-up": 4, "touch": 2, "sleep": 2, "loop": 2}
    faults, instructions = report.row("touch", "page-faults"), report.row("loop", "instructions:u")
    assert (faults["min"], faults["max"]) == (10, 100)
    # The loops make 100,000 and 1,000,000 turns of two instructions.
    assert instructions["max"] - instructions["min"] == 1_800_000


@pytest.mark.usefixtures("guest")
@pytest.mark.parametrize(("libc", "name"), [("glibc", "libc.so.6"), ("musl", "libc.so")])
def test_the_library_needs_its_libc_alone(arm64_root: Path, libc: str, name: str) -> None:
    dynamic = execute(["readelf", "-d", arm64_root / libc / "lib/libergon.so"])
    assert re.findall(r"NEEDED.*\[(?!ld-)(.*)\]", dynamic) == [name]
