"""The MPI hook, under the real Open MPI and MPICH."""

import subprocess
from collections import Counter

import pytest
from runtimes import NO_LEAK_CHECK, find, paths, record, warnings
from support import SOURCE

PROGRAMS = SOURCE / "tests" / "programs" / "mpi"
SHARED = ("-shared", "-fPIC")

# What one rank of calls.c does.
CALLS = {
    "MPI_Init": 1,
    "MPI_Sendrecv": 5,
    "MPI_Isend": 1,
    "MPI_Probe": 1,
    "MPI_Recv": 1,
    "MPI_Wait": 1,
    "MPI_Test": 1,
    "MPI_Allreduce": 7,
    "MPI_Iallreduce": 1,
    "MPI_Waitall": 1,
    "MPI_Bcast": 1,
    "MPI_Finalize": 1,
    "MPI_Finalize;MPI_Barrier": 1,
}

OPEN_MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_io": "^ompio",  # ROMIO, the other choice, calls MPI functions itself
}


def build(ergon, output, source, *flags, compiler="cc"):
    subprocess.run(
        [compiler, "-D_GNU_SOURCE", "-o", output, PROGRAMS / source, *flags], check=True, cwd=ergon.directory
    )
    return ergon.directory / output


class Mpi:
    def __init__(self, ergon, name):
        self.ergon = ergon
        self.name = name
        self.launcher = find(name, f"/usr/bin/mpirun.{name}")

    def build(self, output, source, *flags):
        wrapper = "mpicc" if source.endswith(".c") else "mpif90"
        compiler = find(f"lib{self.name}-dev", f"/usr/bin/{wrapper}.{self.name}")
        return build(self.ergon, output, source, *flags, compiler=compiler)

    def record(self, *command, options=(), **variables):
        """Runs two ranks, and returns what they print."""
        ranks = (self.launcher, "-n", "2", *command)
        return record(self.ergon, *ranks, options=options, **OPEN_MPI_SETTINGS, **variables).stdout

    def assert_each_rank_made(self, calls):
        assert paths(self.ergon) == {path: 2 * count for path, count in calls.items()}
        assert not warnings(self.ergon, "mpi-*", "calls-not-hooked")


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request, ergon):
    return Mpi(ergon, request.param)


@pytest.fixture
def mpich(ergon):
    """For what does not depend on the MPI: this one starts faster."""
    return Mpi(ergon, "mpich")


def test_the_calls_of_a_c_program_are_counted_and_the_librarys_own_are_not(mpi):
    mpi.record(mpi.build("calls", "calls.c"))
    mpi.assert_each_rank_made(CALLS)


@pytest.mark.parametrize("flags", ["-fno-plt -Wl,-z,now,-z,relro", "-fno-pie -no-pie"])
def test_other_ways_of_linking_count_the_same(mpich, flags):
    mpich.record(mpich.build("calls", "calls.c", *flags.split()))
    mpich.assert_each_rank_made(CALLS)


@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
def test_a_fortran_call_counts_once(mpi, binding):
    mpi.record(mpi.build("calls", "calls.F90", f"-DBINDING={binding}"))
    mpi.assert_each_rank_made({"MPI_Init": 1, "MPI_Allreduce": 7, "MPI_Barrier": 3, "MPI_Finalize": 1})


def test_an_mpi_that_is_loaded_with_local_scope_is_found(ergon, mpi):
    mpi.record(build(ergon, "load", "load.c"), "lazy", mpi.build("calls.so", "calls.c", *SHARED))
    mpi.assert_each_rank_made(CALLS)


def test_mpi4py(ergon):
    find("python3-mpi4py", "/usr/lib/python3/dist-packages/mpi4py")
    mpi = Mpi(ergon, "openmpi")
    script = "from mpi4py import MPI\nfor _ in range(4): MPI.COMM_WORLD.Barrier()"
    mpi.record("/usr/bin/python3", "-c", script)
    mpi.assert_each_rank_made({"MPI_Init_thread": 1, "MPI_Barrier": 4, "MPI_Finalize": 1})


@pytest.mark.parametrize("how", ["preloaded", "linked"])
def test_another_tool_still_gets_every_call(mpich, how):
    tool = mpich.build("tool.so", "tool.c", *SHARED)
    if how == "linked":
        printed = mpich.record(mpich.build("calls", "calls.c", tool))
    else:
        sanitizer = "detect_leaks=0:verify_asan_link_order=0"
        printed = mpich.record(mpich.build("calls", "calls.c"), LD_PRELOAD=tool, ASAN_OPTIONS=sanitizer)
    assert printed == "the tool saw 14\n"
    mpich.assert_each_rank_made(CALLS)


def test_with_a_tool_inside_the_program_the_tools_own_calls_count_too(mpich):
    assert mpich.record(mpich.build("calls", "calls.c", PROGRAMS / "tool.c")) == "the tool saw 14\n"
    mpich.assert_each_rank_made(CALLS | {"MPI_Reduce": 1})


def test_pcontrol_pauses_and_resumes(mpi):
    mpi.record(mpi.build("pcontrol", "pcontrol.c"))
    mpi.assert_each_rank_made({"MPI_Init": 1, "MPI_Barrier": 1 + 4 + 8, "MPI_Finalize": 1})


@pytest.mark.parametrize(
    ("order", "way", "program"),
    [("inside", "one", "./spawn"), ("outside", "one", "./spawn"), ("inside", "multiple", "spawn")],
)
def test_spawned_processes_are_recorded_apart_from_the_ranks(ergon, order, way, program):
    """Debian's MPICH cannot spawn."""
    mpi = Mpi(ergon, "openmpi")
    command = [mpi.build("spawn", "spawn.c"), way, program]
    run, launch = [ergon.binary, "run", "-q", "-o", "it's a run", "--"], [mpi.launcher, "-n", "2"]
    words = launch + run if order == "inside" else run + launch
    loopback = {"OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    result = ergon.execute(*words, *command, env=OPEN_MPI_SETTINGS | NO_LEAK_CHECK | loopback)
    printed = ["2: it's"] * 3 if way == "one" else ["1: two words", "1: two words", "2: it's"]
    assert (result.returncode, sorted(result.stdout.splitlines())) == (0, printed), result.stderr
    rows = ergon.csv("--by", "rank", directory="it's a run")
    barriers = {str(row["rank"]): row["calls"] for row in rows if row["unit"] == "MPI_Barrier"}
    assert barriers == {"0": 1, "1": 1, "[node]": 3}
    assert not list(ergon.directory.glob("*/spawn-*"))


def test_the_hook_can_be_left_out(mpich):
    mpich.record(mpich.build("calls", "calls.c"), options=("--hooks", "openmp"))
    mpich.assert_each_rank_made({})


def test_a_program_that_looks_for_mpi_finds_none(ergon):
    program = build(ergon, "optional", "optional.c")
    assert record(ergon, program).stdout == "dlsym does not, no barrier\n"
    assert paths(ergon) == {}


@pytest.mark.parametrize("binding", ["now", "lazy"])
def test_each_plug_in_keeps_its_own_serial_mpi(ergon, binding):
    plug_ins = [build(ergon, "none.so", "optional.c", *SHARED)]
    for n in (1, 2):
        serial = build(ergon, f"serial{n}.so", "serial.c", f"-DRESULT={n}", *SHARED)
        plug_ins.append(build(ergon, f"{n}.so", "optional.c", *SHARED, "-Wl,--no-as-needed", serial))
    printed = record(ergon, build(ergon, "load", "load.c"), binding, *plug_ins).stdout
    assert printed.splitlines() == [
        f"dlsym does not, {end}" for end in ("no barrier", "barrier 1", "barrier 2")
    ]
    assert paths(ergon) == {"MPI_Barrier": 2}


def test_a_call_that_may_bind_to_either_of_two_libraries_is_left_alone(ergon):
    one, two = (build(ergon, f"serial{n}.so", "serial.c", f"-DRESULT={n}", *SHARED) for n in (1, 2))
    (ergon.directory / "user.c").write_text("int MPI_Barrier(int); int main() { return MPI_Barrier(1) - 1; }")
    user = build(ergon, "user.so", ergon.directory / "user.c", *SHARED, "-Wl,-z,lazy", two)
    # In the scope of the library that needs it, `one` comes before its own `two`.
    outer = build(
        ergon, "outer.so", "serial.c", "-DMPI_Barrier=other", *SHARED, "-Wl,--no-as-needed", one, user
    )
    record(ergon, build(ergon, "load", "load.c"), "lazy", outer)
    assert ergon.report().warned(
        "calls-not-hooked", function="MPI_Barrier", file="user.so", cause="LD_BIND_NOW=1"
    )


MELT = """
lattice fcc 0.8442
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 20
print "energy $(pe:%.6f)"
"""


def test_lammps_computes_the_same_and_makes_the_calls_that_another_tool_counts(ergon):
    mpi = Mpi(ergon, "openmpi")
    (ergon.directory / "in.melt").write_text(MELT)
    tool = mpi.build("tool.so", "tool.c", *SHARED)
    lammps = (
        "sh",
        "-c",
        f'LD_PRELOAD="{tool} $LD_PRELOAD" exec "$0" -in in.melt',
        find("lammps", "/usr/bin/lmp"),
    )
    alone = ergon.execute(mpi.launcher, "-n", "2", *lammps, env=OPEN_MPI_SETTINGS | NO_LEAK_CHECK).stdout
    results = [line for line in alone.splitlines() if line.startswith(("energy", "the tool saw"))]
    assert len(results) == 2
    assert set(results) <= set(mpi.record(*lammps).splitlines())

    calls = Counter(ergon.report().calls)
    assert f"the tool saw {calls['MPI_Allreduce']}" in results
    assert calls["MPI_Send"] == calls["MPI_Irecv"] == calls["MPI_Wait"] > 20
