"""A process of the command is recorded without ergon's environment, or else it is named."""

import os
import shutil

import pytest
from installing import require, succeed
from support import BUILD, SANITIZED, SOURCE

SPANS = r"""
#include <ergon/ergon.h>
#include <unistd.h>
int main(int count, char **arguments) {
    for (int i = 0; i < 10; i++) {
        ERGON_SPAN("work");
    }
    if (count > 1)
        usleep(700000);
}
"""
LIBERGON = (f"-I{SOURCE}/include", f"-L{BUILD}/lib", "-lergon", f"-Wl,-rpath,{BUILD}/lib")

REGION = r"""
#include <unistd.h>
int main(void) {
#pragma omp parallel num_threads(2)
    usleep(700000);
}
"""

plain_build = pytest.mark.skipif(SANITIZED, reason="a sanitized libergon needs the sanitizer in its users")


def build(ergon, source, *flags, compiler="cc"):
    (ergon.directory / "main.c").write_text(source)
    succeed(ergon, compiler, "main.c", "-o", "child", *flags)


def record(ergon, script, *options):
    result = ergon("run", "-q", "-o", "run", "-e", "page-faults", *options, "--", "sh", "-c", script)
    assert result.returncode == 0, result.stderr
    return ergon.report()


def is_complete(report):
    return report.run["complete"]


@plain_build
@pytest.mark.parametrize(
    ("script", "spans"),
    [
        ("./child; env -i ./child; true", 20),
        ("exec env -i ./child", 10),
        ("env -i /bin/sh -c '(./child; true); true'; true", 10),
        ("./child; env -u ERGON_PLAN ./child; env -i ERGON=0 ./child", 10),
    ],
)
def test_a_cleared_environment_loses_no_span_unless_recording_is_turned_off(ergon, script, spans):
    build(ergon, SPANS, *LIBERGON)
    report = record(ergon, script)
    assert (report.calls, report.warnings, is_complete(report)) == ({"work": spans}, [], True)


@pytest.mark.parametrize(
    ("flags", "script", "cause"),
    [
        ([], "env -i ./child; true", "environment-cleared"),
        ([], "LD_PRELOAD=/absent/libergon-preload.so ./child; true", "libraries-unreadable"),
        (["-static"], "mkdir j.soto; mv child j.soto; j.soto/child; true", "program-is-static"),
    ],
)
def test_a_child_whose_runtime_is_out_of_reach_is_named(ergon, flags, script, cause):
    build(ergon, REGION, "-fopenmp", *flags)
    report = record(ergon, script)
    assert report.warned(cause, program="child", runtime="OpenMP")
    assert not is_complete(report)


def test_a_musl_child_with_a_runtime_is_named(ergon):
    require("musl-gcc", "musl-tools")
    build(ergon, "int GC_get_version;", "-shared", "-fPIC", compiler="musl-gcc")
    library = (ergon.directory / "child").rename(ergon.directory / "libgc.so.1")
    build(ergon, REGION, "-Wl,--no-as-needed", library, compiler="musl-gcc")
    assert record(ergon, "./child; true").warned("program-uses-musl", program="child", runtime="Boehm")


@pytest.mark.parametrize(("starter", "is_named"), [("env -i", True), ("env -u LD_PRELOAD", False)])
def test_a_device_runtime_is_lost_only_with_the_variables(ergon, starter, is_named):
    build(ergon, "int stand_in;", "-shared", "-fPIC")
    library = (ergon.directory / "child").rename(ergon.directory / "libOpenCL.so.1")
    build(ergon, REGION, "-Wl,--no-as-needed", library)
    assert (
        bool(
            record(ergon, f"{starter} ./child; true").warned(
                "runtime-not-recorded", program="child", runtime="OpenCL"
            )
        )
        == is_named
    )


@plain_build
def test_a_setgid_child_with_spans_is_named(ergon):
    if os.geteuid() != 0 or os.statvfs(ergon.directory).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a filesystem that honours setgid")
    build(ergon, SPANS, *LIBERGON)
    shutil.chown(ergon.directory / "child", group=1)
    (ergon.directory / "child").chmod(0o2755)
    assert record(ergon, "./child slow; true").warned(
        "program-is-setuid", program="child", runtime="libergon"
    )


@pytest.mark.parametrize(("flags", "options"), [(["-static"], []), (["-fopenmp"], ["--hooks", "mpi"])])
def test_a_child_with_nothing_to_record_is_not_named(ergon, flags, options):
    build(ergon, REGION, *flags)
    report = record(ergon, "env -i ./child; true", *options)
    assert (report.warnings, is_complete(report)) == ([], True)


@pytest.mark.parametrize(("flags", "value"), [([], "0"), (["-static"], "off")])
def test_a_child_that_was_told_not_to_record_is_not_named(ergon, flags, value):
    build(ergon, REGION.replace("700000", "200000"), "-fopenmp", *flags)
    report = record(ergon, f"env -i ERGON={value} ./child; true")
    assert (report.warnings, is_complete(report)) == ([], True)


MAPS = r"""
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
int main(int count, char **arguments) {
    int protection = PROT_READ | (count > 2 ? PROT_EXEC : 0);
    int fd = open(arguments[1], O_RDONLY);
    return mmap(0, 1, protection, MAP_PRIVATE, fd, 0) == MAP_FAILED || usleep(200000);
}
"""


def test_a_child_that_only_reads_a_runtime_or_has_a_like_name_is_not_named(ergon):
    """As a linker does, and a user of the motion planning library OMPL."""
    build(ergon, MAPS)
    (ergon.directory / "libgomp-build").mkdir()
    uses = ["libgomp.so.1", "libompl.so.16 run", "libgomp-build/libm.so run"]
    for use in uses:
        (ergon.directory / use.split()[0]).write_text("x")
    report = record(ergon, "".join(f"env -i ./child {use} & " for use in uses) + "wait")
    assert (report.warnings, is_complete(report)) == ([], True)
