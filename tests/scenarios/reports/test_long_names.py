"""C++ names that are too long for GCC's demangler, or nest as deep as they are long."""

import ctypes.util

import pytest
from runtimes import build, paths, record
from support import BUILD, SOURCE

import devices

pytestmark = pytest.mark.skipif(
    not ctypes.util.find_library("c++abi"), reason="needs libc++abi1, which 'make deps' installs"
)

LONGEST = 65536


def solve(count, function="solve"):
    """A function of many classes: its mangled name, and how it is written."""
    classes = [f"Field{number:04}" for number in range(count)]
    return f"_Z{len(function)}{function}" + "".join(
        f"9{c}" for c in classes
    ), f"{function}({', '.join(classes)})"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    flags = [f"-I{SOURCE}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lergon"]
    return build(tmp_path_factory.mktemp("names"), "small_stack.c", *flags, "-Wl,--no-as-needed", "-lstdc++")


def test_reports_and_filters_see_a_name_of_any_length_demangled(ergon, program):
    kept = dict(map(solve, (1, 101, 102, 6500)))
    others = dict(solve(count, "other") for count in (1, 102))
    record(ergon, program, *kept, *others, options=["--include", r"^solve\("])
    report = ergon.report()
    assert report.calls == dict.fromkeys([*kept.values(), *others.values()], 1)
    assert [unit for unit in report.calls if report[unit, "page-faults"]["measured"]] == [
        unit for unit in report.calls if unit in kept.values()
    ]


def test_a_name_that_nests_all_the_way_overflows_no_stack(ergon, program):
    pointers = {"_Z1f" + "P" * depth + "i": "f(int" + "*" * depth + ")" for depth in (1000, LONGEST - 5)}
    endless = ["_" + "Z" * 1023, "_" + "Z" * (LONGEST - 1)]
    record(ergon, program, *pointers, *endless, options=["--exclude", "nothing"])
    assert paths(ergon) == dict.fromkeys([*pointers.values(), *endless], 1)


def test_an_openmp_region_is_named_after_a_function_with_a_long_name(ergon, tmp_path):
    _, written = solve(400)
    source = tmp_path / "region.cpp"
    classes = written[len("solve(") : -1].split(", ")
    source.write_text(
        "".join(f"struct {c} {{}};\n" for c in classes)
        + f"int count;\nvoid {written} {{\n#pragma omp parallel num_threads(1)\ncount++;\n}}\n"
        + f"int main() {{ solve({', '.join('{}' for _ in classes)}); }}\n"
    )
    record(ergon, build(tmp_path, source, "-fopenmp"))
    assert paths(ergon)[f"omp::{written}"] == 1


def test_kernels_are_filtered_and_shown_by_their_demangled_names(ergon):
    (kept, written), (other, _) = solve(300), solve(300, "other")
    backend = ergon.build / "tests/programs/made_up_backend"
    devices.record(ergon, [backend, kept, other], "-e", "SQ_1", "--include", r"^solve\(")
    assert [dispatch.kind for dispatch in devices.dispatches(ergon)] == ["kernel", "filtered"]
    assert ergon.report().calls[written] == 1
