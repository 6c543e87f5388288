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

# Only the subcommands that the targets call, since building is most of a short pass.
set(subcommands report.c query_options.c export.c import.c)
list(TRANSFORM subcommands PREPEND ${PROJECT_SOURCE_DIR}/src/cli/)
add_library(fuzz_cli STATIC ${subcommands} harness.c)
target_link_libraries(fuzz_cli PUBLIC ergon_options ergon_input ergon_job ergon_import ergon_output ${JANSSON_LIBRARY})

# Tracing the comparisons of an edit distance would take most of the time, and find nothing.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/base/text/suggest.c TARGET_DIRECTORY ergon_base
    PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)

foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE fuzz_cli PkgConfig::CMOCKA)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=dlopen)
endforeach()
