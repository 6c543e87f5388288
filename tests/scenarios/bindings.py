"""What the tests of the bindings share.

Each language has a tour in tests/programs/bindings, which does the same known work, in page faults:

    paused:  failing;inner 800
    outer:   failing;inner 200, three times, left by an exception where there are any
             100 of its own, and 500 from an assist
             two async spans `request`, with 400 from an assist
    in the phase stw:  collect 300
    the warning "toured"
"""

import shutil

import pytest
from support import BUILD, SANITIZED, SOURCE

BINDINGS = SOURCE / "bindings"
PROGRAMS = SOURCE / "tests/programs/bindings"
TOUCH = BUILD / "tests/programs/bindings"
INCLUDE = f"-I{SOURCE}/include"
LINK_TOUCH = [f"-L{TOUCH}", "-ltouch", f"-Wl,-rpath,{TOUCH}"]
LINK = [f"-L{BUILD}/lib", "-lergon", f"-Wl,-rpath,{BUILD}/lib"]

# Code and heap are paged in as they are first used. Each piece of known work is at least twice this.
SLACK = 45

unsanitized = pytest.mark.skipif(SANITIZED, reason="a sanitized library needs the sanitizer in its users")


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def succeed(ergon, *command, **options):
    """Runs a command that must say nothing on stderr, and returns its output."""
    result = ergon.execute(*command, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


def record(ergon, *command, options=(), **more):
    return succeed(
        ergon, ergon.binary, "run", "-q", "-o", "run", "-e", "page-faults", *options, "--", *command, **more
    )


def assert_work(ergon, expected, warnings=()):
    """`expected` gives the calls of every path, and its page faults without its children's."""
    report = ergon.report("--by", "path")
    assert report.calls == {path: calls for path, (calls, _) in expected.items()}, report.calls
    assert report.warnings == list(warnings), report.warnings
    for path, (_, faults) in expected.items():
        counted = report[path, "page-faults"]["self"]
        assert faults is None or faults <= counted <= faults + SLACK, (path, counted)


def assert_toured(ergon):
    expected = {
        "outer": (1, 600),
        "outer;failing": (3, 0),
        "outer;failing;inner": (3, 600),
        "outer;request": (2, 400),
        "collect": (1, 300),
    }
    assert_work(ergon, expected, ["toured"])
    rows = ergon.report("--by", "phase").rows
    assert {row["phase"] for row in rows} == {"other", "stw"}
    assert {row["phase"] for row in rows if row["unit"] == "collect"} == {"stw"}


def assert_tasks_kept_apart(ergon):
    """Four tasks take turns, once on another thread, and their loop takes faults of its own between turns."""
    expected = {
        "small": (2, 400),
        "large": (1, 600),
        "large;child": (1, 400),
        "large;step": (1, 100),
        "cancelled": (1, 100),
    }
    assert_work(ergon, expected)
