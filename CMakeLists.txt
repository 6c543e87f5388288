cmake_minimum_required(VERSION 3.20)
project(ergon VERSION 0.1.0 LANGUAGES C DESCRIPTION "Time and counters per unit of work")

include(GNUInstallDirs)

option(ERGON_BUILD_CLI "Build the ergon command, which needs Jansson" ON)
option(ERGON_BUILD_EXAMPLES "Build the examples" ON)
option(ERGON_BUILD_TESTS "Build the tests, which need cmocka and pytest" OFF)
option(ERGON_BUILD_BENCH "Build the benchmarks" OFF)
option(ERGON_WERROR "Treat warnings as errors" OFF)
option(ERGON_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Flags.cmake)

add_subdirectory(src/base)
add_subdirectory(src/format)
add_subdirectory(src/events)

if(ERGON_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
