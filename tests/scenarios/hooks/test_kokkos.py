"""The Kokkos hook, on the Kokkos in Debian's Trilinos."""

import sys

import pytest
from runtimes import MISMATCHES, build, find, other_tool, paths, record, warnings
from support import exact_faults

OTHER_OUTPUT = "other tool: fill\n" * 3 + "other tool: sum\n45\n"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    headers = find("libtrilinos-kokkos-dev", "/usr/include/trilinos/Kokkos_Core.hpp").parent
    flags = ("-std=c++17", "-isystem", headers, "-ltrilinos_kokkoscore")
    return build(tmp_path_factory.mktemp("kokkos"), "kokkos_kernels.cpp", *flags)


def test_kernels_regions_and_sections_are_spans(ergon, program):
    result = record(ergon, program)
    assert (result.stdout, result.stderr) == ("45\n", "")
    assert paths(ergon) == {"step": 1, "step;fill": 3, "step;sum": 1, "step;scan": 1, "first": 2, "second": 2}
    assert warnings(ergon, "kokkos-*", *MISMATCHES) == []


@exact_faults
def test_a_kernel_is_charged_its_own_faults(ergon, program):
    record(ergon, program)
    assert ergon.report()["fill", "page-faults"]["min"] == 100


def test_the_old_variable_is_kept_from_newer_releases_unless_the_user_sets_it(ergon):
    show = ("--", "sh", "-c", "echo $KOKKOS_TOOLS_LIBS,$KOKKOS_PROFILE_LIBRARY")
    hooks = ergon.build / "lib" / "libergon-hooks.so"
    assert ergon("run", *show).stdout == f"{hooks},\n"
    assert ergon("run", *show, env={"KOKKOS_PROFILE_LIBRARY": hooks.name}).stdout == f"{hooks},{hooks}\n"


def test_the_users_own_tool_keeps_its_variable_and_its_calls(ergon, program):
    result = record(ergon, program, KOKKOS_PROFILE_LIBRARY=other_tool(ergon.directory))
    assert result.stdout == OTHER_OUTPUT
    assert result.stderr.count("without the kokkos hook: KOKKOS_PROFILE_LIBRARY") == 1
    assert paths(ergon) == {}
    assert warnings(ergon, "kokkos-*") == warnings(ergon, "kokkos-other-tool") != []


@pytest.mark.parametrize("script", ["KOKKOS_PROFILE_LIBRARY=$1 exec $0", "exec $0 --kokkos-tools-library=$1"])
def test_a_tool_that_the_command_adds_does_not_make_kokkos_abort(ergon, program, script):
    assert record(ergon, "sh", "-c", script, program, other_tool(ergon.directory)).stdout == OTHER_OUTPUT
    assert len(warnings(ergon, "kokkos-other-tool", "kokkos-hook-not-loaded")) == 1


def test_a_kokkos_that_starts_without_the_hook_gets_one_warning(ergon, program):
    unset = "unset KOKKOS_TOOLS_LIBS; $0; $0"
    assert record(ergon, "sh", "-c", unset, program).stdout == "45\n45\n"
    assert paths(ergon) == {}
    [warning] = warnings(ergon, "kokkos-*")
    assert warning["code"] == "kokkos-hook-not-loaded"


def test_a_program_that_only_links_kokkos_gets_no_warning(ergon, program):
    record(ergon, program, "--idle")
    assert warnings(ergon, "kokkos-*") == []


def test_a_hook_that_is_not_chosen_is_not_missed(ergon, program):
    assert record(ergon, program, options=["--hooks", "openmp"]).stdout == "45\n"
    assert warnings(ergon, "kokkos-*") == []


def test_an_unknown_interface_turns_the_hook_off_with_one_warning(ergon):
    script = """
import ctypes, os
tool = ctypes.CDLL(os.environ["KOKKOS_TOOLS_LIBS"])
tool.kokkosp_init_library(0, ctypes.c_uint64(20990101), 0, None)
tool.kokkosp_push_profile_region(b"region")
tool.kokkosp_pop_profile_region()
"""
    record(ergon, sys.executable, "-c", script)
    assert paths(ergon) == {}
    assert len(warnings(ergon, "kokkos-version", version=20990101)) == 1
