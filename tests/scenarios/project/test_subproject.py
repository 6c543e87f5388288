"""libergon as part of another project. Unoptimised, to save time."""

import shutil

from installing import PROGRAM, assert_profiles, build, require, succeed, unsanitized
from support import SOURCE

pytestmark = unsanitized

# A parent with no version and no build type, strict flags, and a place of its own for programs.
PARENT = """
cmake_minimum_required(VERSION 3.20)
project(parent C)
add_compile_options(-O0 -Wall -Wpedantic -Wconversion -Werror)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs)

function(note_settings file)
    get_cmake_property(names VARIABLES)
    list(FILTER names INCLUDE REGEX "^(CMAKE|CPACK|BUILD)_")
    list(FILTER names EXCLUDE REGEX "^CMAKE_(CURRENT_FUNCTION|HAVE_|MATCH_|PARENT_LIST)")
    list(REMOVE_DUPLICATES names)
    foreach(name ${names})
        file(APPEND ${CMAKE_BINARY_DIR}/${file} "${name}=${${name}}\\n")
    endforeach()
endfunction()

include(FetchContent)
FetchContent_Declare(ergon GIT_REPOSITORY ${URL} GIT_TAG main)
note_settings(before)
FetchContent_MakeAvailable(ergon)
note_settings(after)

add_executable(user main.c)
target_link_libraries(user PRIVATE ergon::ergon)
add_executable(user_static main.c)
target_link_libraries(user_static PRIVATE ergon::static)
"""


def repository(ergon):
    """The files as they are now, committed or not."""
    place = ergon.directory / "repository"
    for folder in ("cmake", "include", "src"):
        shutil.copytree(SOURCE / folder, place / folder)
    shutil.copy(SOURCE / "CMakeLists.txt", place)
    alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": 1}
    for command in ("init -b main", "add .", "-c user.name=test -c user.email=test@localhost commit -m all"):
        succeed(ergon, "git", "-C", place, *command.split(), env=alone)
    return place.as_uri()


def test_fetch_content_builds_the_library_alone_and_leaves_the_parent_as_it_was(ergon):
    require("git", "git")
    (ergon.directory / "CMakeLists.txt").write_text(PARENT)
    (ergon.directory / "main.c").write_text(PROGRAM)
    # No library or header can be found under this root.
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")]
    nowhere.append(f"-DCMAKE_FIND_ROOT_PATH={ergon.directory}/nowhere")
    build(ergon, ".", f"-DURL={repository(ergon)}", *nowhere)
    assert_profiles(ergon, "out/programs/user")
    assert_profiles(ergon, "out/programs/user_static")

    out = ergon.directory / "out"
    assert (out / "after").read_text().splitlines() == (out / "before").read_text().splitlines()
    assert {path.name.partition(".so")[0] for path in out.rglob("*.so*")} == {"libergon"}
    assert sorted(path.name for path in (out / "programs").iterdir()) == ["user", "user_static"]
    assert not [*out.rglob("compile_commands.json"), *out.rglob("CPackConfig.cmake")]
    own_flags = (out / "CMakeFiles/user.dir/flags.make").read_text()
    assert not any(flag in own_flags for flag in ("_GNU_SOURCE", "-Wshadow", "-fvisibility", "-O2", "/src "))
    succeed(ergon, "cmake", "--install", "out", "--prefix", "prefix")
    assert not (ergon.directory / "prefix").exists()
