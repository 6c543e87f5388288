"""The NVTX hook, on NVIDIA's headers, and the variables that `ergon run` sets for runtimes."""

import pytest
from runtimes import CACHE, MISMATCHES, NO_LEAK_CHECK, build, find, other_tool, paths, record, warnings
from support import exact_faults
from warning_codes import is_printed

WIDE = "outer;w\u00e9\u20ac\U0001f600"
EVERY_FORM = [
    "outer",
    WIDE,
    f"{WIDE};registered",
    f"{WIDE};registered;registered wide",
    f"{WIDE};registered;registered wide;ex",
    "outer;[unnamed]",
    "outer;start",
    "outer;start wide",
    "outer;wide ex",
    "outer;ex",
    "touch",
]
SHOW_VARIABLES = ("sh", "-c", "echo $NVTX_INJECTION64_PATH,$INTEL_LIBITTNOTIFY64,$KOKKOS_TOOLS_LIBS")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    conda = CACHE.glob("cuda-nvtx-dev/targets/*/include/nvtx3")
    headers = find("cuda-nvtx-dev", *conda, "/usr/local/cuda/include/nvtx3")
    return build(tmp_path_factory.mktemp("nvtx"), "nvtx_ranges.cpp", f"-I{headers.parent}", "-ldl")


def test_every_form_of_range_is_a_span_and_returns_its_level(ergon, program):
    assert record(ergon, program).stdout == "0 1 0 0 2 2 0 0 1 1 1 0 "
    assert paths(ergon) == dict.fromkeys(EVERY_FORM, 1)
    assert warnings(ergon, "nvtx-*", *MISMATCHES) == []


@exact_faults
def test_a_range_is_charged_its_own_faults(ergon, program):
    record(ergon, program)
    assert ergon.report()["touch", "page-faults"]["total"] == 100


def test_misuse_is_reported_and_leaves_later_ranges_right(ergon, program):
    assert record(ergon, program, "misuse").stdout == "-1 0 0 0 "
    found = paths(ergon)
    assert (found["[unnamed];crossing"], found["after"]) == (1, 1)
    assert [
        len(warnings(ergon, code))
        for code in ("range-pop-unmatched", "ranges-too-deep", "range-ended-out-of-order")
    ] == [1, 1, 1]


def test_calls_with_a_payload_pair_with_those_without(ergon, program):
    levels = record(ergon, program, "payloads").stdout
    if not levels:
        pytest.skip("needs NVTX headers with the payload extension")
    assert levels == "0 1 1 0 1 "
    assert paths(ergon) == dict.fromkeys(["pushed", "pushed;[unnamed]", "started", "[unnamed]"], 1)
    assert warnings(ergon, "nvtx-*", *MISMATCHES) == []


def test_an_unknown_version_turns_the_hook_off_with_one_warning(ergon, program):
    assert record(ergon, program, "future").stdout == ergon.execute(program).stdout
    assert paths(ergon) == {}
    assert len(warnings(ergon, "nvtx-version")) == 1


def test_the_users_own_tool_keeps_its_variable(ergon, program):
    result = record(ergon, program, NVTX_INJECTION64_PATH=other_tool(ergon.directory))
    assert result.stdout.count("other tool") == 1
    assert result.stderr.count("without the nvtx hook: NVTX_INJECTION64_PATH") == 1
    assert paths(ergon) == {}


def test_a_preloaded_tool_keeps_its_place(ergon, program):
    command = ("sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{other_tool(ergon.directory)}" exec {program}')
    assert record(ergon, *command).stdout.count("other tool") == 1
    assert len(warnings(ergon, "nvtx-other-tool")) == 1


def test_it_records_without_ergon_run(ergon, program):
    hooks = ergon.build / "lib" / "libergon-hooks.so"
    variables = {"ERGON": 1, "ERGON_OUTPUT": "run", "LD_PRELOAD": hooks, "NVTX_INJECTION64_PATH": hooks}
    variables["ASAN_OPTIONS"] = NO_LEAK_CHECK["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    assert ergon.execute(program, env=variables).returncode == 0
    assert paths(ergon) == dict.fromkeys(EVERY_FORM, 1)


def test_only_chosen_hooks_get_their_variable_in_each_pass(ergon):
    hooks = ergon.build / "lib" / "libergon-hooks.so"
    (ergon.directory / "jobs.yaml").write_text("jobs: [{}, {hooks: itt}, {hooks: none}, {hooks: nvtx}]")
    result = ergon("run", "-q", "-i", "jobs.yaml", "--", *SHOW_VARIABLES)
    assert result.stdout.split() == [f"{hooks},{hooks},{hooks}", f",{hooks},", ",,", f"{hooks},,"]
    assert not is_printed("hook-variable-taken", result.stderr)


def test_a_nested_run_does_not_take_the_outer_one_for_another_tool(ergon):
    inner = (ergon.binary, "run", "-q", "-o", "inner", "--hooks", "nvtx", "--", *SHOW_VARIABLES)
    result = record(ergon, *inner)
    assert (result.stdout, result.stderr) == (f"{ergon.build}/lib/libergon-hooks.so,,\n", "")
