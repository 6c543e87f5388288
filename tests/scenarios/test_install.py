"""An installation, moved elsewhere, builds and profiles a program outside the checkout."""

import re
import subprocess

import pytest
from support import BUILD, SANITIZED, SOURCE, Ergon

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized library needs the sanitizer in its users")

PROGRAM = """
#include <ergon/ergon.h>
int main(void) { ergon_id unit = ergon_name("installed"); ergon_begin(unit); ergon_end(unit); return 0; }
"""


@pytest.fixture
def installed(tmp_path):
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", tmp_path / "first"], check=True, capture_output=True
    )
    (tmp_path / "main.c").write_text(PROGRAM)
    return Ergon(tmp_path, (tmp_path / "first").rename(tmp_path / "moved"))


def assert_profiles(ergon, program):
    result = ergon("run", "-q", "-o", "run", "--", program)
    assert (result.returncode, result.stderr) == (0, "")
    assert ergon.report().calls == {"installed": 1}


@pytest.mark.parametrize("compiler", ["cc -std=c99 -pedantic", "c++ -xc++"])
def test_pkg_config(installed, compiler):
    flags = "$(pkg-config --cflags --libs ergon) -Wl,-rpath,$(pkg-config --variable=libdir ergon)"
    variables = {"PKG_CONFIG_PATH": installed.build / "lib/pkgconfig"}
    installed.execute("sh", "-c", f"{compiler} -Wall -Werror main.c {flags}", env=variables, check=True)
    assert_profiles(installed, "./a.out")


def test_find_package(installed):
    (installed.directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(ergon 0.1 REQUIRED)\n"
        "add_executable(user main.c)\ntarget_link_libraries(user ergon::ergon)\n"
    )
    installed.execute("cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={installed.build}", check=True)
    installed.execute("cmake", "--build", "out", check=True)
    assert_profiles(installed, "out/user")


def test_the_library_needs_libc_alone_and_exports_its_header(installed):
    library = installed.build / "lib/libergon.so"
    needed = re.findall(r"NEEDED.*\[(.*)\]", subprocess.check_output(["readelf", "-d", library], text=True))
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
    exported = re.findall(
        r" T (\w+)", subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    )
    declared = re.findall(
        r"^ERGON_API .*?(\w+)\(", (SOURCE / "include/ergon/ergon.h").read_text(), re.MULTILINE
    )
    assert sorted(name for name in exported if not name.startswith("ergon_private_")) == sorted(declared)
