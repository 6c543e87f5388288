"""The OpenMP hook on libgomp and LLVM's libomp, with the programs in tests/programs/openmp."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from situations import unsanitized
from support import BUILD, SOURCE, Ergon, exact_faults

PROGRAMS = SOURCE / "tests" / "programs" / "openmp"
PAGES = 500
SPIN_NS = 40_000_000
# A sanitized ergon brings the leak checker along, and the runtimes do not free everything at exit.
SANITIZER = "detect_leaks=0:verify_asan_link_order=0"
TEAM = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": SANITIZER}
LIBERGON = (f"-I{SOURCE}/include", f"-L{BUILD}/lib", "-lergon", f"-Wl,-rpath,{BUILD}/lib")
CONSTRUCTS = [
    "plain",
    "dynamic_loop",
    "guided_loop",
    "runtime_loop",
    "sections",
    "barriers",
    "tasks",
    "task_reduction",
]


def about(pages):
    """The runtimes take a few faults of their own, as when they first reach a function."""
    return pytest.approx(pages + 25, abs=25)


def missing(what):
    outcome = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    outcome(f"{what} is missing; 'make deps' installs it")


def compiler_file(compiler, name):
    if not shutil.which(compiler):
        missing(compiler)
    return Path(subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip())


@functools.cache
def libomp():
    headers = compiler_file("clang", "include")
    found = [*headers.parents[2].glob("libomp.so"), compiler_file("clang", "libomp.so")][0]
    if not found.is_absolute() or not (headers / "omp-tools.h").exists():
        missing("libomp-dev")
    return found


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def compiled(toolchain, source, *options):
        compiler, runtime = toolchain.split("-")
        library = libomp() if runtime == "libomp" else compiler_file("gcc", "libgomp.so")
        output = tmp_path_factory.mktemp("openmp") / source
        command = [compiler, "-O1", "-fopenmp", "-fPIC", "-Wl,-z,now", PROGRAMS / f"{source}.c", "-o", output]
        link = [library, f"-Wl,-rpath,{library.parent},--as-needed"]
        subprocess.run([*command, *options, *link, *LIBERGON], check=True)
        return output

    return compiled


@pytest.fixture(scope="module", params=["gcc-libgomp", "clang-libomp", "gcc-libomp"])
def regions(request, build):
    return build(request.param, "regions")


def record(ergon, *command, options=("-e", "page-faults"), **variables):
    result = ergon("run", "-q", "-o", "run", *options, "--", *command, env=TEAM | variables, timeout=60)
    assert result.returncode == 0, result.stderr
    return result.stdout


def regions_of(report):
    """The calls of each region, by the name of its function."""
    regions = {unit: calls for unit, calls in report.calls.items() if unit.startswith("omp::")}
    return {unit.removeprefix("omp::"): calls for unit, calls in regions.items() if unit != "omp::wait"}


def by_thread(ergon, unit):
    rows = ergon.report("--by", "thread").rows
    return sorted(row["total"] for row in rows if (row["unit"], row["metric"]) == (unit, "page-faults"))


class TestConstructs:
    @pytest.fixture(scope="class")
    def ergon(self, regions, tmp_path_factory):
        ergon = Ergon(tmp_path_factory.mktemp("constructs"))
        output = record(ergon, regions, *CONSTRUCTS, "enclosed", "nested", OMP_MAX_ACTIVE_LEVELS=2)
        assert int(output) == (3 * len(CONSTRUCTS) + 5 + 6) * PAGES
        return ergon

    def test_each_region_is_one_call_of_its_function(self, ergon):
        report = ergon.report()
        once = dict.fromkeys([*CONSTRUCTS, "start_pool", "enclosed"], 1)
        assert regions_of(report) == once | {"nested": 3}
        assert (report.calls["outer"], report.calls["inner"]) == (1, 2)
        assert report.warnings == []
        report.assert_adds_up()

    @exact_faults
    def test_a_region_has_the_faults_of_its_whole_team(self, ergon):
        report = ergon.report()
        faults = {unit: report[f"omp::{unit}", "page-faults"]["self"] for unit in CONSTRUCTS}
        assert faults == dict.fromkeys(CONSTRUCTS, about(3 * PAGES))

    @exact_faults
    def test_each_thread_shows_its_share(self, ergon):
        assert by_thread(ergon, "omp::plain") == [about(PAGES), about(2 * PAGES)]
        assert by_thread(ergon, "omp::tasks") == [about(0), about(3 * PAGES)]

    @exact_faults
    def test_the_enclosing_span_has_everything(self, ergon):
        report = ergon.report("--by", "path")
        assert report["outer", "page-faults"]["total"] == about(5 * PAGES)
        assert report["outer;omp::enclosed", "page-faults"]["self"] == about(2 * PAGES)
        assert report["outer;omp::enclosed;inner", "page-faults"]["total"] == about(2 * PAGES)

    @exact_faults
    def test_nested_regions_count_once(self, ergon):
        report = ergon.report("--by", "path")
        assert report["omp::nested", "page-faults"]["self"] == about(2 * PAGES)
        assert report["omp::nested;omp::nested", "page-faults"]["total"] == about(4 * PAGES)


TASK_MAKERS = ["loop", "unwaited", "dependent", "recursive", "untied", "undeferred", "copied", "reduced"]


@exact_faults
@pytest.mark.parametrize("toolchain", ["gcc-libgomp", "clang-libomp", "gcc-libomp"])
def test_a_task_is_charged_to_the_span_that_made_it(ergon, build, toolchain):
    # libomp's GOMP_task() knows no `detach`.
    makers = TASK_MAKERS + ["detached"] * (toolchain != "gcc-libomp")
    assert int(record(ergon, build(toolchain, "tasks"), *makers)) == (len(makers) + 1) * 2 * PAGES
    report = ergon.report("--by", "path")
    faults = {unit: report[f"omp::team;{unit}", "page-faults"]["self"] for unit in makers}
    assert faults == dict.fromkeys(makers, about(2 * PAGES))
    assert report["omp::team;recursive;child", "page-faults"]["self"] == about(2 * PAGES)
    assert report["omp::team", "page-faults"]["self"] == about(0)
    assert report.warnings == []
    report.assert_adds_up()


@unsanitized("makes no tail calls")
@pytest.mark.parametrize("toolchain", ["gcc-libgomp", "gcc-libomp"])
def test_nested_tasks_take_no_more_stack_than_alone(ergon, build, toolchain):
    chain = build(toolchain, "chain")
    assert record(ergon, chain) == subprocess.check_output([chain], text=True)
    assert regions_of(ergon.report()) == {"main": 4}


@exact_faults
def test_workers_count_under_rotation(perf, regions):
    record(perf, regions, "repeated", options=["-g", "page-faults", "-g", "minor-faults"])
    report = perf.report()
    for event in ("page-faults", "minor-faults"):
        row = report["omp::repeated", event]
        assert 0 < row["measured"] < row["calls"] == 200
        assert row["total"] == pytest.approx(200 * 2 * 25, rel=0.02)


def test_spinning_is_not_work(ergon, regions):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("with one processor the runtimes sleep instead of spinning")
    spin = {"OMP_WAIT_POLICY": "active", "KMP_USE_YIELD": 0}
    record(ergon, regions, "worker_spins", "leader_spins", options=["-e", "task-clock"], **spin)
    report = ergon.report("--by", "path")
    # A single wait counted as work would put either figure over the bound.
    assert report["omp::worker_spins", "task-clock"]["self"] < SPIN_NS / 2
    assert report["omp::leader_spins", "task-clock"]["self"] < SPIN_NS / 2
    assert report["[idle]", "task-clock"]["self"] > 2.5 * SPIN_NS
    assert report["omp::leader_spins;omp::wait", "task-clock"]["total"] > 1.5 * SPIN_NS


@pytest.mark.parametrize("hooks", ["none", "pytorch"])
def test_with_the_hook_off_no_region_is_recorded(ergon, regions, hooks):
    assert int(record(ergon, regions, "tasks", "enclosed", options=["--hooks", hooks])) == 8 * PAGES
    assert ergon.report().calls == {"outer": 1, "inner": 2}


def test_preloaded_without_ergon_the_program_is_unchanged(ergon, regions):
    variables = {"LD_PRELOAD": BUILD / "lib" / "libergon-hooks.so"}
    result = ergon.execute(regions, *CONSTRUCTS, env=TEAM | variables)
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{3 * len(CONSTRUCTS) * PAGES}\n", "")
    assert list(ergon.directory.iterdir()) == []


@exact_faults
def test_every_entry_point_of_libgomp_is_a_region(ergon, build):
    assert int(record(ergon, build("gcc-libgomp", "entry_points"))) == (2 + 3 + 12 * 3) * PAGES
    report = ergon.report()
    assert regions_of(report) == {"team": 1, "sections": 1, "loop": 12}
    faults = [report[f"omp::{unit}", "page-faults"]["self"] for unit in ("team", "sections", "loop")]
    assert faults == [about(2 * PAGES), about(3 * PAGES), about(36 * PAGES)]


def test_the_hook_knows_every_entry_point_that_libgomp_has():
    symbols = subprocess.check_output(["nm", "-D", compiler_file("gcc", "libgomp.so")], text=True)
    known = re.findall(r'"(GOMP_parallel\w*)"', (SOURCE / "src/hooks/openmp/gomp.c").read_text())
    assert set(known) == set(re.findall(r"GOMP_parallel\w*", symbols))


def test_a_stripped_region_is_named_by_its_place(ergon, build):
    program = build("gcc-libgomp", "regions")
    subprocess.run(["strip", program, "-o", ergon.directory / "stripped"], check=True)
    symbols = subprocess.check_output(["nm", program], text=True)
    address = int(re.search(r"(\w+) t start_pool\._omp_fn", symbols)[1], 16)
    record(ergon, "./stripped")
    assert regions_of(ergon.report()) == {f"stripped+{address:#x}": 1}


def run_plugins(ergon, script, *plugins, **more):
    start = "import _ctypes, ctypes, sys; a, b = sys.argv[1:]; load = ctypes.CDLL\n"
    return record(ergon, sys.executable, "-S", "-c", start + script, *plugins, **more).split()


@pytest.fixture(scope="module")
def plugin(build):
    return lambda toolchain, name, *more: build(toolchain, "plugin", "-shared", f"-DNAME={name}", *more)


@pytest.mark.parametrize("other", ["gcc-libomp", "clang-libomp"])
def test_two_runtimes_with_local_scope_each_keep_their_callers(ergon, plugin, other):
    script = "a, b = load(a), load(b); print(a.run(), b.run(), a.run())"
    output = run_plugins(ergon, script, plugin("gcc-libgomp", "first"), plugin(other, "_ZN2ns4stepEi"))
    assert output == [str(3 * PAGES)] * 3  # in the wrong runtime, both threads would be number 0
    assert regions_of(ergon.report()) == {"first": 3, "ns::step(int)": 2}


@pytest.mark.parametrize("hooks", ["openmp", "pytorch"])
def test_a_runtime_that_becomes_global_takes_no_caller_from_another(ergon, plugin, hooks):
    script = """
a, b = load(a), load(b, ctypes.RTLD_GLOBAL)
print(a.run(), b.run())"""
    plugins = plugin("gcc-libgomp", "first"), plugin("gcc-libomp", "_ZN2ns4stepEi")
    assert run_plugins(ergon, script, *plugins, options=["--hooks", hooks]) == [str(3 * PAGES)] * 2


@pytest.mark.parametrize("mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_lazily_bound_callers_of_two_runtimes_are_recorded(ergon, plugin, mode):
    # ctypes itself always binds at once.
    script = f"""
import os
dlopen = load(None).dlopen
dlopen(a.encode(), os.RTLD_LAZY), dlopen(b.encode(), os.RTLD_LAZY | os.{mode})
print(load(a).run(), load(b).run())"""
    plugins = plugin("gcc-libgomp", "first", "-Wl,-z,lazy"), plugin("gcc-libomp", "later", "-Wl,-z,lazy")
    assert run_plugins(ergon, script, *plugins) == [str(3 * PAGES)] * 2
    assert regions_of(ergon.report()) == {"first": 2, "later": 2}


@pytest.mark.parametrize("options", [("-pg",), ("-Wl,-z,lazy",), ("-fno-plt",), ("-no-pie",)])
def test_regions_are_recorded_however_the_program_was_linked(ergon, build, options):
    assert int(record(ergon, build("gcc-libgomp", "regions", *options), "plain")) == 3 * PAGES
    assert regions_of(ergon.report()) == {"start_pool": 1, "plain": 1}


def test_a_library_loaded_in_the_place_of_another_has_its_own_names(ergon, plugin):
    # libgomp must stay, since its workers are still running.
    script = "load('libgomp.so.1')\n" + "_ctypes.dlclose(load(a)._handle)\n" * 2 + "load(b)"
    run_plugins(ergon, script, plugin("gcc-libgomp", "first"), plugin("gcc-libgomp", "later"))
    assert regions_of(ergon.report()) == {"first": 2, "later": 1}


@pytest.mark.parametrize("linked", [False, True])
def test_the_users_tool_is_left_in_place(ergon, build, linked):
    tool = build("gcc-libgomp", "other_tool", "-shared")
    program = build("clang-libomp", "regions", *(["-Wl,--no-as-needed", tool] if linked else []))
    output = record(ergon, program, "plain", OMP_TOOL_LIBRARIES="" if linked else tool)
    assert output == f"other tool\n{3 * PAGES}\n"
    report = ergon.report()
    assert report.calls == {}
    assert report.warned("ompt-other-tool")


def test_omp_tool_disabled_is_obeyed(ergon, build):
    assert int(record(ergon, build("clang-libomp", "regions"), "plain", OMP_TOOL="disabled")) == 3 * PAGES
    assert ergon.report().calls == {}


def test_the_declarations_agree_with_omp_tools_h():
    libomp()
    header = SOURCE / "src" / "hooks" / "openmp" / "ompt_abi.h"
    constants = re.findall(r"(OMPT_\w+) =", header.read_text())
    claims = [f"(int){name} == (int){name.lower()}" for name in constants]
    claims += ["sizeof(union tool_data) == sizeof(ompt_data_t)"]
    claims += [
        f"offsetof(struct tool, {field}) == offsetof(ompt_start_tool_result_t, {field})"
        for field in ("initialize", "finalize", "tool_data")
    ]
    data = "ompt_data_t *"
    parameters = {
        "parallel_begin": f"{data}, const ompt_frame_t *, {data}, unsigned, int, const void *",
        "parallel_end": f"{data}, {data}, int, const void *",
        "implicit_task": f"ompt_scope_endpoint_t, {data}, {data}, unsigned, unsigned, int",
        "sync_region": f"ompt_sync_region_t, ompt_scope_endpoint_t, {data}, {data}, const void *",
        "task_create": f"{data}, const ompt_frame_t *, {data}, int, int, const void *",
        "task_schedule": f"{data}, ompt_task_status_t, {data}",
    }
    claims += [
        f"__builtin_types_compatible_p(ompt_callback_{name}_t, void (*)({types}))"
        for name, types in parameters.items()
    ]
    source = f'#include <stddef.h>\n#include <omp-tools.h>\n#include "{header}"\n'
    source += "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    result = subprocess.run(
        ["clang", "-fsyntax-only", "-xc", "-"], input=source, text=True, capture_output=True
    )
    assert constants
    assert (result.returncode, result.stderr) == (0, "")
