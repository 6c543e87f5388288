"""An installation, moved elsewhere, builds and profiles a program outside the checkout. So does the .deb."""

import re
import shutil

import pytest
from installing import PROGRAM, assert_profiles, build, needed, require, succeed, unsanitized
from support import BUILD, SOURCE, Ergon

pytestmark = unsanitized

HEADER = (SOURCE / "include/ergon/ergon.h").read_text()
PUBLIC = sorted([*re.findall(r"^ERGON_API .*?(\w+)\(", HEADER, re.MULTILINE), "ergon_may_record"])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    place = tmp_path_factory.mktemp("installed")
    succeed(Ergon(place), "cmake", "--install", BUILD, "--prefix", place / "first")
    return (place / "first").rename(place / "moved")


@pytest.fixture
def installed(tmp_path, prefix):
    (tmp_path / "main.c").write_text(PROGRAM)
    return Ergon(tmp_path, prefix)


def compile_with_pkg_config(ergon, command):
    succeed(ergon, "sh", "-c", command, env={"PKG_CONFIG_PATH": ergon.build / "lib/pkgconfig"})


def files(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}


def debian_name(name):
    if name.startswith("share/man/"):
        return f"{name}.gz"
    return name.replace("zsh/site-functions", "zsh/vendor-completions").replace("LICENSE", "copyright")


def exported(ergon, option, library):
    """Each symbol that the library defines for others, with its visibility."""
    rows = (line.split() for line in succeed(ergon, "readelf", "-W", option, library).splitlines())
    return {
        row[7]: row[5]
        for row in rows
        if len(row) == 8 and row[4] in ("GLOBAL", "WEAK") and row[6] not in ("UND", "ABS")
    }


@pytest.mark.parametrize("compiler", ["cc -std=c99 -pedantic", "c++ -xc++"])
def test_pkg_config(installed, compiler):
    flags = "$(pkg-config --cflags --libs ergon) -Wl,-rpath,$(pkg-config --variable=libdir ergon)"
    compile_with_pkg_config(installed, f"{compiler} -Wall -Werror main.c {flags}")
    assert "libergon.so.0" in needed(installed, "a.out")
    assert_profiles(installed, "./a.out")


@pytest.mark.parametrize(
    ("before", "after", "libraries"),
    [("-static", "", []), ("-Wl,-Bstatic", "-Wl,-Bdynamic -Wl,--gc-sections", ["libc.so.6"])],
)
def test_pkg_config_static(installed, before, after, libraries):
    compile_with_pkg_config(
        installed, f"cc main.c {before} $(pkg-config --static --cflags --libs ergon) {after}"
    )
    assert needed(installed, "a.out") == libraries
    assert_profiles(installed, "./a.out")


def test_find_package(installed):
    (installed.directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(ergon 0.1 REQUIRED)\n"
        "add_executable(shared main.c)\ntarget_link_libraries(shared ergon::ergon)\n"
        "add_executable(static main.c)\ntarget_link_libraries(static ergon::static)\n"
    )
    build(installed, ".", f"-DCMAKE_PREFIX_PATH={installed.build}")
    assert needed(installed, "out/static") == ["libc.so.6"]
    assert_profiles(installed, "out/shared")
    assert_profiles(installed, "out/static")


def test_the_manual_the_completions_and_the_bindings_are_installed(prefix):
    assert files(prefix) >= {
        "include/ergon/ergon.f90",
        "include/ergon/ergon.hpp",
        "share/bash-completion/completions/ergon",
        "share/man/man1/ergon-run.1",
        "share/man/man3/ergon_begin.3",
        "share/zsh/site-functions/_ergon",
    }


def test_nothing_installed_leads_back_to_the_checkout_or_the_first_prefix(installed, prefix):
    for path in (path for path in prefix.rglob("*") if path.is_file()):
        content = path.read_bytes()
        if content.startswith((b"\x7fELF", b"!<arch>")):
            content = succeed(installed, "readelf", "-d", path).replace(str(path), "").encode()
        for place in (SOURCE, BUILD, prefix.parent):
            assert f"{place}/".encode() not in content, path


def test_the_shared_library_needs_libc_alone_and_exports_its_header_with_versions(installed, prefix):
    library = prefix / "lib/libergon.so"
    assert needed(installed, library) == ["libc.so.6"]
    assert "soname: [libergon.so.0]" in succeed(installed, "readelf", "-d", library)
    symbols = [name for name in exported(installed, "--dyn-syms", library) if "@ERGON_PRIVATE" not in name]
    assert sorted(symbols) == sorted(f"{name}@@ERGON_0.1" for name in PUBLIC)


def test_the_static_library_defines_its_header_and_no_more(installed, prefix):
    assert exported(installed, "--syms", prefix / "lib/libergon.a") == dict.fromkeys(PUBLIC, "HIDDEN")


def test_the_debian_package_names_what_it_needs_and_profiles_a_program(installed):
    require("dpkg-shlibdeps", "dpkg-dev")
    require("file", "file")
    if "JANSSON_LIBRARY:FILEPATH=/usr/lib/" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("this build does not use Debian's libraries")
    # For makefiles, cpack would first run make in a build directory that other tests are using.
    generator = "-DCPACK_CMAKE_GENERATOR=Ninja"
    succeed(installed, "cpack", "--config", BUILD / "CPackConfig.cmake", generator, "-B", installed.directory)
    (package,) = installed.directory.glob("ergon_*.deb")

    depends = succeed(installed, "dpkg-deb", "-f", package, "Depends")
    names = {entry.split()[0] for entry in depends.split(",")}
    (icu,) = {name for name in names if re.fullmatch(r"libicu\d+", name)}
    assert names == {
        "libc6",
        "libdw1",
        "libelf1",
        icu,
        "libjansson4",
        "libsqlite3-0",
        "libyaml-0-2",
        "libzstd1",
        "zlib1g",
    }
    assert "libpfm4" in succeed(installed, "dpkg-deb", "-f", package, "Recommends")
    assert succeed(installed, "dpkg-deb", "-I", package, "shlibs").startswith("libergon 0 ergon (>= ")
    assert "ldconfig" in succeed(installed, "dpkg-deb", "-I", package, "triggers")

    succeed(installed, "dpkg-deb", "-x", package, "root")
    unpacked = Ergon(installed.directory, installed.directory / "root/usr")
    in_debian = {debian_name(name) for name in files(installed.build)}
    assert files(unpacked.build) == in_debian
    compile_with_pkg_config(unpacked, "cc main.c $(pkg-config --cflags --libs ergon)")
    assert_profiles(unpacked, "./a.out", env={"LD_LIBRARY_PATH": unpacked.build / "lib"})


def test_cmake_names_every_missing_library_at_once(ergon):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={ergon.directory}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    result = ergon.execute("cmake", "-S", SOURCE, "-B", "out", *nowhere)
    assert result.returncode == 1
    for debian, conda in [("libjansson-dev", "jansson"), ("libyaml-dev", "yaml"), ("zlib1g-dev", "zlib")]:
        assert f"{debian} in Debian, {conda} in conda-forge" in result.stderr
    assert "environment.yml" in result.stderr


def test_without_apt_all_that_is_missing_is_listed_and_the_recipe_has_it(ergon):
    for tool in ("bash", "dirname", "grep", "id"):
        (ergon.directory / tool).symlink_to(shutil.which(tool))
    result = ergon.execute(SOURCE / "scripts/deps.sh", "build", env={"PATH": ergon.directory, "CC": ""})
    assert result.returncode == 1
    rows = [line.split()[-2:] for line in result.stderr.splitlines()]
    recipe = re.findall(r"^  - (\S+)", (SOURCE / "environment.yml").read_text(), re.MULTILINE)
    for debian, conda in [("gcc", "c-compiler"), ("make", "make"), ("cmake", "cmake")]:
        assert [debian, conda] in rows
        assert conda in recipe
    assert "micromamba create -y -f environment.yml" in result.stderr
    assert "apt-get install" not in result.stderr
