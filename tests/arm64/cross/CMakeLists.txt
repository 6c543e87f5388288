# ergon and the test programs for arm64. harness.py configures this with the toolchain file.
cmake_minimum_required(VERSION 3.20)
project(ergon_arm64_tests LANGUAGES C)

set(ergon_source ${PROJECT_SOURCE_DIR}/../../..)
option(ERGON_RECORDER_ONLY "The tests need the hooks too" OFF)
add_subdirectory(${ergon_source} ergon EXCLUDE_FROM_ALL)

include(${ergon_source}/cmake/Flags.cmake)
add_subdirectory(../programs programs)
