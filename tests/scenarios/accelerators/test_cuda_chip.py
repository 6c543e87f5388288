"""--chip, with the real CUPTI host library and no GPU."""

import re

import pytest
from cuda_support import BLOCKS, THREADS, THROUGHPUT
from support import SANITIZED

CACHE = [
    f"{counter}.sum"
    for counter in (
        "lts__t_sectors_op_read",
        "lts__t_sectors_op_write",
        "lts__t_sectors_op_atom",
        "lts__t_sectors_op_red",
        "lts__t_sectors_lookup_hit",
        "lts__t_sectors_lookup_miss",
        "lts__t_requests",
        "dram__bytes_read",
    )
]


@pytest.fixture
def real(ergon):
    if SANITIZED:
        pytest.skip("CUPTI loads its host library with RTLD_DEEPBIND, which the sanitizer refuses")

    def call(*arguments):
        result = ergon(*arguments)
        if re.search("was not found|CUDA 12.6 or later|CUPTI crashes", result.stderr):
            pytest.skip("needs a libcupti whose host library works here")
        return result

    return call


def plan(real, *options):
    return real("run", "--dry-run", "--chip", "GH100", *options)


def groups(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [line.split(", ") for line in re.findall(r"^  group \d+: (.*)$", result.stdout, re.MULTILINE)]


def listed(real, *arguments):
    result = real("list", "--chip", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return {line.split()[0]: line.split()[1:3] for line in result.stdout.split("\n\n")[0].splitlines()[1:]}


def test_a_chip_lists_its_metrics_with_their_passes(real):
    assert listed(real, "gh100", "DRAM__bytes_read") == {"dram__bytes_read.sum": ["1", "byte"]}
    assert int(listed(real, "GH100", "sm__throughput*")[THROUGHPUT][0]) > 1
    assert listed(real, "GA100", "dram__bytes_read.")["dram__bytes_read.sum.per_second"] == [
        "1",
        "byte/second",
    ]
    assert len(listed(real, "GH100")) > 3000


def test_metrics_are_packed_into_groups_that_each_take_one_pass(real):
    packed = groups(plan(real, "-e", ",".join([*CACHE, "page-faults"])))
    assert 1 < len(packed) < len(CACHE)
    assert sorted(name for group in packed for name in group) == sorted(CACHE)
    assert groups(plan(real, *(f"--group={','.join(group)}" for group in packed))) == packed


def test_metrics_given_beside_groups_stay_on(real):
    result = plan(real, "-e", BLOCKS, "-g", f"{THREADS}:device=1", "-g", CACHE[0])
    assert groups(result) == [[BLOCKS, THREADS], [BLOCKS, CACHE[0]]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-e", f"{THREADS},{THROUGHPUT}"], rf"cannot count {THROUGHPUT}: it needs \d+ passes by itself"),
        (["-g", THREADS, "-g", ",".join(CACHE)], rf"group 2 needs \d+ passes on GH100.*{CACHE[0]}"),
        (["-e", "smsp__sass_inst_executed.sum"], "smsp__sass_inst_executed.sum: a SASS metric"),
        (["-e", "dram__byte_read.sum"], "did you mean 'dram__bytes_read.sum'"),
        (["-e", "dram__bytes_read"], "did you mean 'dram__bytes_read.sum'"),
        (["-e", "dram__bytes_read.sum.per_secnod"], "did you mean 'dram__bytes_read.sum.per_second'"),
        (["-e", "SQ_WAVES"], "GH100 has no such metric; see 'ergon list --chip GH100'"),
        (["--chip", "H100"], "unknown chip 'H100'; did you mean 'GH100'"),
        (["--chip", "Voodoo"], "unknown chip 'Voodoo'; CUPTI knows .*GA100"),
    ],
)
def test_what_a_chip_cannot_count_is_refused_by_name(real, options, message):
    result = plan(real, *options)
    assert result.returncode == 125
    assert re.search(message, result.stderr)


def test_a_list_suggests_a_chip_or_a_metric(real):
    result = real("list", "--chip", "GH10O")
    assert (result.returncode, result.stdout) == (2, "")
    assert "did you mean 'GH100'" in result.stderr
    assert "Did you mean 'dram__bytes_read.sum'" in real("list", "--chip", "GH100", "dram_bytes_raed").stdout


def test_a_file_can_name_the_chip(real, ergon):
    (ergon.directory / "in.yaml").write_text(f"chip: GH100\npmc: [{THREADS}]\n")
    assert groups(real("run", "--dry-run", "-i", "in.yaml")) == [[THREADS]]


def test_a_chip_is_for_a_dry_run(ergon):
    result = ergon("run", "--chip", "GH100", "--", "true")
    assert result.returncode == 125
    assert "--chip goes with --dry-run" in result.stderr


def test_without_cupti_a_chip_says_what_is_missing(ergon):
    result = ergon("list", "--chip", "GH100", env={"ERGON_CUPTI_LIBRARY": "./absent.so"})
    assert result.returncode == 2
    assert "cannot load CUPTI" in result.stderr


def test_a_cupti_that_crashes_is_named(ergon):
    crash = "#include <signal.h>\n__attribute__((constructor)) void f(void) { raise(SIGKILL); }"
    assert ergon.execute("cc", "-shared", "-fPIC", "-xc", "-", "-o", "bad.so", input=crash).returncode == 0
    result = ergon("list", "--chip", "GH100", env={"ERGON_CUPTI_LIBRARY": "./bad.so"})
    assert (result.returncode, "CUPTI crashes" in result.stderr) == (2, True)
