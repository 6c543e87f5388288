"""The crate, offline, with the first Rust on the PATH and with the system's."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, Ergon

from bindings import (
    BINDINGS,
    PROGRAMS,
    TOUCH,
    assert_tasks_kept_apart,
    assert_toured,
    record,
    succeed,
    unsanitized,
)

pytestmark = unsanitized

MANIFEST = """
[package]
name = "tour"
version = "0.0.0"
edition = "2021"

[dependencies]
ergon = { path = "../crate" }
"""

# As docs/bindings.md has it, and the library of known work.
BUILD_SCRIPT = """
fn main() {
    if let Ok(folder) = std::env::var("DEP_ERGON_LIBDIR") {
        println!("cargo:rustc-link-arg=-Wl,-rpath,{folder}");
    }
    println!("cargo:rustc-link-search={0}\\ncargo:rustc-link-arg=-Wl,-rpath,{0}", r"%s");
}
"""

FOUND = {"ERGON_LIB_DIR": BUILD / "lib"}


class Cargo:
    """A copy of the crate and a program that depends on it, which share what is built."""

    def __init__(self, program, directory):
        self.program = Path(program)
        self.directory = directory
        self.built = directory / "target/debug"
        shutil.copytree(
            BINDINGS / "rust", directory / "crate", ignore=shutil.ignore_patterns("target", "*.lock")
        )
        (directory / "tour/src").mkdir(parents=True)
        (directory / "tour/Cargo.toml").write_text(MANIFEST)
        (directory / "tour/build.rs").write_text(BUILD_SCRIPT % TOUCH)
        shutil.copy(PROGRAMS / "tour.rs", directory / "tour/src/main.rs")

    def build(self, package, *options, **variables):
        variables |= {
            "PATH": f"{self.program.parent}:{os.environ['PATH']}",
            "CARGO_TARGET_DIR": self.directory / "target",
            "CARGO_INCREMENTAL": 0,
            "CARGO_PROFILE_DEV_DEBUG": 0,
        }
        return Ergon(self.directory / package).execute(
            self.program, "build", "-q", "--offline", *options, env=variables
        )

    def must_build(self, package, *options, **variables):
        result = self.build(package, *options, **variables)
        assert (result.returncode, result.stderr) == (0, "")


def make_cargo(program, tmp_path_factory):
    if not shutil.which(program) or subprocess.run([program, "-V"], capture_output=True).returncode != 0:
        pytest.skip(f"{program} is not installed")
    return Cargo(shutil.which(program), tmp_path_factory.mktemp("cargo"))


@pytest.fixture(scope="module")
def cargo(tmp_path_factory):
    return make_cargo("cargo", tmp_path_factory)


@pytest.fixture
def system_cargo(tmp_path_factory):
    if shutil.which("cargo") in ("/usr/bin/cargo", "/bin/cargo"):
        pytest.skip("the system's cargo is the first on the PATH, and is tested as that")
    return make_cargo("/usr/bin/cargo", tmp_path_factory)


@pytest.mark.parametrize("toolchain", ["cargo", "system_cargo"])
def test_the_guards_in_a_crate_that_depends_on_ergon(ergon, request, toolchain):
    cargo = request.getfixturevalue(toolchain)
    cargo.must_build("tour", **FOUND)
    succeed(ergon, cargo.built / "tour")
    record(ergon, cargo.built / "tour")
    assert_toured(ergon)
    report = ergon.report()
    assert (report["inner", "touched"]["total"], report["collect", "touched"]["total"]) == (600, 300)


def test_a_future_in_a_span_is_charged_for_its_own_polls(ergon, cargo):
    examples = cargo.directory / "tour/examples"
    examples.mkdir(exist_ok=True)
    shutil.copy(PROGRAMS / "tasks.rs", examples)
    cargo.must_build("tour", "--example", "tasks", **FOUND)
    succeed(ergon, cargo.built / "examples/tasks")
    record(ergon, cargo.built / "examples/tasks")
    assert_tasks_kept_apart(ergon)


@pytest.mark.parametrize("guard", ["Span", "Assist"])
def test_a_thread_guard_is_not_send(cargo, guard):
    source = cargo.directory / "tour/examples/sent.rs"
    source.parent.mkdir(exist_ok=True)
    source.write_text(f"fn send<T: Send>() {{}} fn main() {{ send::<ergon::{guard}>() }}")
    assert "cannot be sent between threads" in cargo.build("tour", "--example", "sent", **FOUND).stderr


def test_the_example_with_a_library_found_by_pkg_config(ergon, cargo):
    prefix = ergon.directory / "a prefix"
    succeed(ergon, "cmake", "--install", BUILD, "--prefix", prefix)
    cargo.must_build("crate", "--example", "work_packets", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    record(ergon, cargo.built / "examples/work_packets")
    report = ergon.report("--by", "path")
    assert report.calls == {"collect": 3, "collect;work_packets::Mark": 24, "collect;work_packets::Sweep": 24}
    assert {row["phase"] for row in ergon.report("--by", "phase").rows if "Mark" in row["unit"]} == {"stw"}


def test_linked_statically_it_needs_no_library_to_run(ergon, cargo):
    cargo.must_build("tour", ERGON_STATIC=1, **FOUND)
    assert "libergon" not in succeed(ergon, "readelf", "-d", cargo.built / "tour")
    record(ergon, cargo.built / "tour")
    assert_toured(ergon)


def test_a_missing_library_is_explained(cargo, tmp_path):
    result = cargo.build("crate", PKG_CONFIG_LIBDIR=tmp_path, PKG_CONFIG_PATH="")
    assert result.returncode != 0 and "cannot find libergon; set ERGON_LIB_DIR" in result.stderr
    result = cargo.build("crate", ERGON_LIB_DIR=tmp_path)
    assert result.returncode != 0 and f"cannot find libergon.so in '{tmp_path}'" in result.stderr


def test_disabled_it_needs_no_library(ergon, cargo):
    cargo.must_build("tour", "--features", "ergon/disable", ERGON_LIB_DIR=ergon.directory)
    assert "libergon" not in succeed(ergon, "readelf", "-d", cargo.built / "tour")
    record(ergon, cargo.built / "tour")
    assert ergon.report().calls == {}
