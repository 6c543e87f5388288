"""The MPI hook's relocations and calling convention on arm64, under qemu-user, against a stand-in."""

from pathlib import Path

import pytest
from harness import SOURCE, Report, clean_environment, execute, require_program

PROGRAMS = SOURCE / "tests/programs/mpi"


@pytest.mark.parametrize("how", ["linked", "lazy", "now"])
def test_a_call_is_counted_and_keeps_its_arguments(arm64_root: Path, tmp_path: Path, how: str) -> None:
    require_program("qemu-aarch64", "qemu-user")

    def build(output: str, source: str, *flags: str | Path) -> Path:
        execute(["aarch64-linux-gnu-gcc", "-o", tmp_path / output, PROGRAMS / source, *flags])
        return tmp_path / output

    library = build("mpi.so", "twelve.c", "-DLIBRARY", "-shared", "-fPIC")
    command: list[str | Path]
    if how == "linked":
        command = [build("program", "twelve.c", library, "-Wl,-z,now,-z,relro")]
    else:
        command = [build("load", "load.c"), how, build("plug-in.so", "twelve.c", library, "-shared", "-fPIC")]
    preload = f"LD_PRELOAD={arm64_root}/lib/libergon-preload.so"
    variables = {"ERGON": "1", "ERGON_OUTPUT": str(tmp_path / "run"), "ERGON_EVENTS": "page-faults"}
    execute(["qemu-aarch64", "-L", arm64_root, "-E", preload, *command], clean_environment() | variables)
    assert Report(tmp_path / "run").calls() == {"MPI_Sendrecv": 1}
