# The targets are compiled with the tests, so that they keep up with the code. run.sh also links them.
option(ERGON_FUZZ "Link the fuzzers; needs the flags that tests/fuzz/run.sh gives" OFF)

find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
include_directories(../unit)
include_directories(SYSTEM ${JANSSON_INCLUDE_DIR})
add_compile_definitions(TESTS="${PROJECT_SOURCE_DIR}/tests")

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
if(NOT ERGON_FUZZ)
    add_library(fuzz_targets OBJECT harness.c ${targets})
    target_link_libraries(fuzz_targets PRIVATE ergon_output PkgConfig::CMOCKA)
    return()
endif()

# The command, as an archive from which each target takes what it calls.
foreach(property SOURCES COMPILE_DEFINITIONS INCLUDE_DIRECTORIES LINK_LIBRARIES)
    get_target_property(cli_${property} ergon_cli ${property})
endforeach()
list(TRANSFORM cli_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/src/cli/ REGEX "^[^/]")
# No target calls these, and building is most of a short pass.
set(unused "main|doctor|doctor/.*|chip.*|bench|bench_repeats|diff|list|top|screen|run|\\.\\./devices/(cuda/.*|core/grouping)")
string(APPEND unused "|\\.\\./launch/.*")
list(FILTER cli_SOURCES EXCLUDE REGEX "/src/cli/(${unused})\\.c$")
list(REMOVE_ITEM cli_LINK_LIBRARIES ergon_node)
add_library(fuzz_cli STATIC ${cli_SOURCES} harness.c)
target_compile_definitions(fuzz_cli PRIVATE ${cli_COMPILE_DEFINITIONS})
target_include_directories(fuzz_cli SYSTEM PRIVATE ${cli_INCLUDE_DIRECTORIES})
target_link_libraries(fuzz_cli PUBLIC ${cli_LINK_LIBRARIES})

# Tracing the comparisons of an edit distance would take most of the time, and find nothing.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/base/text/suggest.c TARGET_DIRECTORY ergon_base
    PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)

foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE fuzz_cli PkgConfig::CMOCKA)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=dlopen)
endforeach()
