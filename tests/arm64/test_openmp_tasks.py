"""The OpenMP hook's tail call on arm64, under qemu-user, with the cross compiler's libgomp."""

from pathlib import Path

from harness import SOURCE, Report, clean_environment, execute, require_program


def test_nested_tasks_take_no_more_stack_than_alone(arm64_root: Path, tmp_path: Path) -> None:
    require_program("qemu-aarch64", "qemu-user")
    compiler, chain = "aarch64-linux-gnu-gcc", tmp_path / "chain"
    libgomp = Path(execute([compiler, "-print-file-name=libgomp.so.1"]).strip()).resolve()
    (tmp_path / "libgomp.so.1").symlink_to(libgomp)
    source = SOURCE / "tests/programs/openmp/chain.c"
    execute([compiler, "-O1", "-fopenmp", source, "-o", chain, f"-Wl,-rpath,{tmp_path}"])
    qemu: list[str | Path] = ["qemu-aarch64", "-L", arm64_root]
    preload = f"LD_PRELOAD={arm64_root}/lib/libergon-preload.so"
    variables = {"ERGON": "1", "ERGON_OUTPUT": str(tmp_path / "run"), "ERGON_EVENTS": "page-faults"}
    assert execute([*qemu, "-E", preload, chain], clean_environment() | variables) == execute([*qemu, chain])
    assert Report(tmp_path / "run").calls()["omp::main"] == 4
