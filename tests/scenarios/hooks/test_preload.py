"""What `ergon run` preloads leaves any kind of program as it is alone, whatever starts it."""

import platform
import re
import subprocess
import sys

import pytest
from installing import require, succeed
from runtimes import find
from support import BUILD, SANITIZED

from bindings import LINK

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized ergon brings its sanitizer into every program")

PROGRAM = r"""
#include <stdio.h>
#ifdef OWN_OPTIONS
const char *__asan_default_options(void) { return "detect_leaks=0"; }
#endif
int main(void) {
    int threads = 0;
#pragma omp parallel num_threads(1)
    threads++;
    printf("%d\n", threads);
    fputs("to stderr\n", stderr);
    return 3;
}
"""

# It needs no headers or start-up files, which a machine seldom has for 32 bits.
PROGRAM_32 = 'void _start(void) { __asm__ volatile("int $0x80" : : "a"(1), "b"(3)); }'

KINDS = {
    "gcc's ASan": "gcc -fsanitize=address",
    "gcc's ASan with options of its own": "gcc -fsanitize=address -DOWN_OPTIONS",
    "gcc's ASan and OpenMP": "gcc -fsanitize=address -fopenmp",
    "gcc's TSan and OpenMP": "gcc -fsanitize=thread -fopenmp",
    "clang's ASan": "clang -fsanitize=address",
    "clang's shared ASan": "clang -fsanitize=address -shared-libasan",
    "clang's MSan": "clang -fsanitize=memory",
    "clang's TSan": "clang -fsanitize=thread",
    "musl": "musl-gcc",
    "static": "cc -static",
}

STARTERS = [
    ["./program"],
    ["sh", "-c", "true; ./program"],
    ["env", "ASAN_OPTIONS=detect_leaks=0", "./program"],
    ["make", "-s", "--no-print-directory", "-f", "plain.mk"],
]


def build(ergon, source, *compiler):
    (ergon.directory / "main.c").write_text(source)
    succeed(ergon, compiler[0], "main.c", "-o", "program", *compiler[1:])


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def assert_as_alone(ergon, *command):
    alone = outcome(ergon.execute(*command))
    assert outcome(ergon("run", "-q", "-e", "page-faults", "--", *command)) == alone
    return alone


def assert_as_alone_from_any_starter(ergon):
    (ergon.directory / "plain.mk").write_text("all:\n\t./program\n")
    status = ergon.execute("./program").returncode
    if status != 3:
        pytest.skip(f"the program does not run on this machine even alone: status {status}")
    for starter in STARTERS:
        assert_as_alone(ergon, *starter)


@pytest.mark.parametrize("kind", KINDS)
def test_a_program_behaves_as_it_does_alone(ergon, kind):
    compiler = KINDS[kind].split()
    require(compiler[0], "musl-tools" if kind == "musl" else compiler[0])
    if "-shared-libasan" in compiler:
        compiler.append("-Wl,-rpath," + succeed(ergon, "clang", "-print-runtime-dir").strip())
    build(ergon, PROGRAM, *compiler)
    assert_as_alone_from_any_starter(ergon)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for i386")
def test_a_32_bit_programs_loader_says_nothing(ergon):
    find("libc6-i386", "/lib/ld-linux.so.2")
    build(ergon, PROGRAM_32, "cc", "-m32", "-nostdlib", "-fPIE", "-pie")
    assert_as_alone_from_any_starter(ergon)


def test_a_program_under_clangs_thread_sanitizer_can_start_a_keeper(ergon):
    require("clang", "clang")
    build(ergon, PROGRAM, "clang", "-fsanitize=thread", "-Wl,--no-as-needed", *LINK)
    assert outcome(ergon.execute("./program", env={"ERGON": 1})) == outcome(ergon.execute("./program"))


def test_a_sanitized_program_is_recorded(ergon):
    build(ergon, PROGRAM, "gcc", "-fsanitize=address", "-fopenmp")
    ergon("run", "-q", "-o", "run", "--", "env", "ASAN_OPTIONS=detect_leaks=0", "./program")
    assert ergon.report().calls["omp::main"] == 1


def test_musl_takes_the_stub_when_make_has_expanded_the_token(ergon):
    require("musl-gcc", "musl-tools")
    build(ergon, PROGRAM, "musl-gcc")
    (ergon.directory / "Makefile").write_text("export LD_PRELOAD := $(LD_PRELOAD)\nall:\n\t./program\n")
    assert "Error 3" in assert_as_alone(ergon, "make", "-s")[2]


@pytest.mark.parametrize("compiler", ["musl-gcc", "cc -static"])
def test_a_program_that_cannot_take_the_hooks_keeps_them_for_its_children(ergon, compiler):
    require(compiler.split()[0], "musl-tools")
    build(ergon, PROGRAM, "cc", "-fopenmp")
    (ergon.directory / "program").rename(ergon.directory / "child")
    build(ergon, '#include <stdlib.h>\nint main(void) { return !system("./child"); }', *compiler.split())
    assert ergon("run", "-q", "-o", "run", "--", "./program").returncode == 0
    assert ergon.report().calls["omp::main"] == 1


def defined_by(library):
    table = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib" / library], text=True)
    return {line.split()[2].split("@")[0] for line in table.splitlines()}


@pytest.mark.parametrize("runtime", [[], ["-Wl,--no-as-needed", "-lgomp"]])
def test_no_absent_symbol_appears(ergon, runtime):
    weak = ["GOMP_parallel", "ompt_start_tool", "GC_init", "MPI_Init", "kokkosp_init_library", "ergon_begin"]
    own = defined_by("libergon-preload.so") | defined_by("libergon-hooks.so") | defined_by("libergon.so.0")
    # The linker defines a symbol for each version, and that is no name that a program could look for.
    names = sorted(name for name in own.union(weak) if not name.startswith("ERGON_"))
    source = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>\n"
    source += "".join(f"void {name}(void) __attribute__((weak));\n" for name in weak) + "int main(void) {\n"
    source += "".join(f'if ({name}) puts("weak {name}");\n' for name in weak)
    source += "".join(f'if (dlsym(RTLD_DEFAULT, "{name}")) puts("{name}");\n' for name in names)
    build(ergon, source + "}", "cc", "-fPIC", *runtime, "-ldl")
    assert assert_as_alone(ergon, "./program")[1] == (
        "weak GOMP_parallel\nGOMP_parallel\n" if runtime else ""
    )


def test_the_stub_needs_no_particular_libc_and_no_thread_local_storage():
    headers = subprocess.check_output(["readelf", "-ldVW", BUILD / "lib/libergon-preload.so"], text=True)
    assert "libc.so.6" in headers
    assert not re.search(r"GLIBC_|\bTLS\b|R(UN)?PATH", headers)


def test_late_libraries_leave_most_of_the_loaders_reserve_of_thread_local_storage():
    """glibc keeps 1,664 bytes for all the libraries that a program loads with dlopen()."""
    headers = subprocess.check_output(
        ["readelf", "-lW", BUILD / "lib/libergon-hooks.so", BUILD / "lib/libergon.so.0"], text=True
    )
    assert 0 < sum(int(line.split()[5], 16) for line in headers.splitlines() if " TLS " in line) <= 160


COLLECTOR = r"""
#include <gc.h>
#include <stdio.h>
int main(void) {
    GC_INIT();
    for (long i = 0; i < 1000000; i++)
        GC_MALLOC(32);
    printf("%ld\n", (long)GC_get_gc_no());
}
"""


@pytest.mark.parametrize("hooks", ["all", "nvtx"])
def test_a_collector_runs_as_often_as_alone(ergon, hooks):
    find("libgc-dev", "/usr/include/gc.h")
    build(ergon, COLLECTOR, "cc", "-lgc")
    alone = int(ergon.execute("./program").stdout)
    assert alone > 100
    # A conservative collector may keep an object more, as addresses change from run to run.
    assert int(ergon("run", "-q", "--hooks", hooks, "--", "./program").stdout) == pytest.approx(alone, abs=1)


PLUG_IN = "void run(void) {\n#pragma omp parallel num_threads(1)\n{ volatile int n = 0; }\n}"


def test_a_program_built_for_gprof_has_the_hooks_and_its_own_profile(ergon):
    build(ergon, PLUG_IN, "cc", "-fopenmp", "-shared", "-fPIC")
    (ergon.directory / "program").rename(ergon.directory / "plug-in")
    call = '((void (*)(void))dlsym(dlopen("./plug-in", RTLD_NOW), "run"))();'
    build(ergon, f"#include <dlfcn.h>\nint main(void) {{ {call} }}", "cc", "-pg", "-rdynamic", "-ldl")
    assert ergon("run", "-q", "-o", "run", "--", "./program").returncode == 0
    assert ergon.report().calls["omp::run"] == 1
    assert (ergon.directory / "gmon.out").exists()


@pytest.mark.parametrize("inherited", [0, 300])
def test_a_runtime_that_is_loaded_after_clearenv_is_recorded(ergon, inherited):
    build(ergon, PLUG_IN, "cc", "-fopenmp", "-shared", "-fPIC")
    script = "import ctypes; ctypes.CDLL(None).clearenv(); ctypes.CDLL('./program').run()"
    opener = f'for ((fd = 3; fd < {inherited}; fd++)); do eval "exec $fd</dev/null"; done; exec "$@"'
    launcher = ["bash", "-c", opener, "bash", ergon.binary, "run", "-q", "-o", "run", "--"]
    succeed(ergon, *launcher, sys.executable, "-S", "-c", script)
    assert ergon.report().calls["omp::run"] == 1


def test_the_time_before_a_runtime_is_loaded_counts(ergon):
    build(ergon, PLUG_IN, "cc", "-fopenmp", "-shared", "-fPIC")
    script = "import ctypes, time; time.sleep(0.3); ctypes.CDLL('./program').run()"
    assert ergon("run", "-q", "-o", "run", "--", sys.executable, "-S", "-c", script).returncode == 0
    assert ergon.report()["[outside]", "time"]["self"] >= 300_000_000
