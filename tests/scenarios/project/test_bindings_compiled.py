"""The C macros, the switch that compiles ergon out, the C++ guards and the Fortran module."""

import pytest
from support import BUILD

from bindings import (
    BINDINGS,
    INCLUDE,
    LINK,
    LINK_TOUCH,
    PROGRAMS,
    assert_tasks_kept_apart,
    assert_toured,
    assert_work,
    record,
    require,
    succeed,
    unsanitized,
)

pytestmark = unsanitized

STRICT = ["-pedantic", "-Werror", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-Wconversion", "-Wcast-qual"]
DIALECTS = [
    "gcc -std=c99 -Wdeclaration-after-statement -Wstrict-prototypes -Wmissing-prototypes",
    "gcc -std=c11 -Og",
    "clang -std=c99 -Weverything -Wno-poison-system-directories",
    "g++ -xc++ -std=c++11 -Wold-style-cast -Wuseless-cast -Weffc++",
    "g++ -xc++ -std=c++20 -O2",
    "clang++ -xc++ -std=c++17 -Weverything -Wno-c++98-compat-pedantic",
]


def build(ergon, compiler, *arguments):
    require(compiler.split()[0])
    return succeed(ergon, *compiler.split(), *arguments)


@pytest.mark.parametrize("compiler", ["gcc", "clang -O2"])
def test_a_c_span_ends_however_its_block_is_left(ergon, compiler):
    build(ergon, compiler, *STRICT, INCLUDE, PROGRAMS / "scopes.c", *LINK, *LINK_TOUCH)
    record(ergon, "./a.out")
    expected = {
        "main": (1, 500),
        "main;returns": (2, 100),
        "main;loop": (4, 400),
        "main;first": (1, 0),
        "main;first;beside": (1, 300),
        "main;second": (1, 0),
        "main;second;beside": (1, 300),
        "main;jumps": (1, 0),
    }
    assert_work(ergon, expected)


def test_a_name_that_could_change_is_not_taken_for_a_literal(ergon):
    source = "#include <ergon/ergon.h>\nvoid f(const char *name) { ERGON_SPAN(%s); }"
    command = ["cc", INCLUDE, "-fsyntax-only", "-xc", "-"]
    succeed(ergon, *command, input=source % '"name"')
    assert ergon.execute(*command, input=source % "name").returncode != 0


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_guard_with_no_name_is_warned_of(ergon, compiler):
    source = '#include <ergon/ergon.hpp>\nvoid f() { ergon::span("ends at once"); }'
    require(compiler)
    result = ergon.execute(compiler, "-std=c++17", INCLUDE, "-fsyntax-only", "-xc++", "-", input=source)
    assert result.returncode == 0 and "nodiscard" in result.stderr


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_headers_give_no_warning_and_need_no_library_when_disabled(ergon, dialect):
    arguments = [*STRICT, INCLUDE, PROGRAMS / "every_call.c"]
    build(ergon, dialect, *arguments, "-fsyntax-only")
    build(ergon, dialect, *arguments, "-DERGON_DISABLE")
    succeed(ergon, "./a.out", env={"ERGON": 1, "ERGON_OUTPUT": "run"})
    assert not (ergon.directory / "run").exists()


@pytest.mark.parametrize("compiler", ["gcc -xc", "g++ -xc++", "clang++ -xc++"])
def test_disabled_marks_leave_no_code(ergon, compiler):
    source = """#include <ergon/%s>
        int twice(int value) { %s return 2 * value; }"""
    marks = 'ERGON_SPAN("a"); ergon_id b = ergon_name("b"); ergon_begin(b); ergon_end(b);'
    header = "ergon.h"
    if "++" in compiler:
        header, marks = (
            "ergon.hpp",
            marks + 'ergon::async_span c("c"); ergon::assist d(c.token()); ergon::span e(b);',
        )

    def code(body):
        (ergon.directory / "twice.c").write_text(source % (header, body))
        build(ergon, compiler, INCLUDE, "-DERGON_DISABLE", "-O2", "-c", "twice.c")
        return succeed(ergon, "objdump", "-d", "twice.o"), succeed(ergon, "size", "twice.o")

    assert code(marks) == code("")


@pytest.mark.parametrize("compiler", ["gcc -xc", "g++ -xc++", "clang++ -xc++"])
def test_disabled_marks_leave_no_symbol_without_the_optimiser(ergon, compiler):
    build(ergon, compiler, INCLUDE, "-DERGON_DISABLE", "-DNO_POINTER", "-c", PROGRAMS / "every_call.c")
    symbols = succeed(ergon, "nm", "every_call.o")
    assert "main" in symbols and "ergon" not in symbols, symbols
    assert b"literal" not in (ergon.directory / "every_call.o").read_bytes()


def test_guards_of_disabled_and_enabled_files_link_together(ergon):
    header = "#include <ergon/ergon.hpp>\n"
    (ergon.directory / "off.cpp").write_text(
        f'#define ERGON_DISABLE\n{header}void off() {{ ergon::span s("off"); }}'
    )
    (ergon.directory / "on.cpp").write_text(
        f'{header}void off(); int main() {{ ergon::span s("on"); off(); }}'
    )
    build(ergon, "g++", INCLUDE, "off.cpp", "on.cpp", *LINK)
    record(ergon, "./a.out")
    assert ergon.report().calls == {"on": 1}


def test_the_cpp_guards(ergon):
    build(ergon, "g++ -std=c++11", *STRICT, INCLUDE, "-pthread", PROGRAMS / "tour.cpp", *LINK, *LINK_TOUCH)
    succeed(ergon, "./a.out")
    record(ergon, "./a.out")
    assert_toured(ergon)


@pytest.mark.parametrize("compiler", ["g++", "clang++ -O2"])
def test_a_cpp_coroutine_is_charged_for_its_own_work(ergon, compiler):
    arguments = ["-std=c++20", *STRICT, INCLUDE, "-pthread", PROGRAMS / "tasks.cpp"]
    build(ergon, compiler, *arguments, *LINK, *LINK_TOUCH)
    succeed(ergon, "./a.out")
    record(ergon, "./a.out")
    assert_tasks_kept_apart(ergon)


def test_the_fortran_module(ergon):
    sources = [BINDINGS / "fortran/ergon.f90", PROGRAMS / "tour.f90"]
    build(ergon, "gfortran -std=f2008 -fcheck=all", *sources, *LINK, *LINK_TOUCH)
    succeed(ergon, "./a.out")
    record(ergon, "./a.out")
    assert_toured(ergon)


def test_the_c_example(ergon):
    build(ergon, "cc", INCLUDE, BINDINGS / "c/primes.c", *LINK)
    assert record(ergon, "./a.out") == "1229 primes\n"
    assert ergon.report("--by", "path").calls == {"search": 1, "search;is_prime": 9998}


def test_the_cpp_example(ergon):
    build(ergon, "c++", INCLUDE, BINDINGS / "cpp/parse.cpp", *LINK)
    assert record(ergon, "./a.out") == "'many' is not a number\nthe sum is 321\n"
    assert ergon.report("--by", "path").calls == {"sum": 1, "sum;parse": 4, "sum;complain": 1}


def test_the_fortran_example_with_the_installed_source(ergon):
    succeed(ergon, "cmake", "--install", BUILD / "bindings", "--prefix", "prefix")
    build(ergon, "gfortran", "prefix/include/ergon/ergon.f90", BINDINGS / "fortran/heat.f90", *LINK)
    # 1000 times the chance of 50 heads in 100 throws.
    assert record(ergon, "./a.out") == "hottest cell: 79.6\n"
    assert ergon.report().calls == {"set up": 1, "diffuse": 50}
