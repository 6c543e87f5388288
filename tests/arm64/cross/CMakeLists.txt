# ergon and the test programs for arm64. harness.py configures this with the toolchain file.
cmake_minimum_required(VERSION 3.20)
project(ergon_arm64_tests LANGUAGES C)

set(ergon_source ${PROJECT_SOURCE_DIR}/../../..)
option(ERGON_RECORDER_ONLY "The tests need the hooks too" OFF)
add_subdirectory(${ergon_source} ergon EXCLUDE_FROM_ALL)

include(${ergon_source}/cmake/Flags.cmake)
add_subdirectory(../programs programs)

# The stack sampler, against the static libraries that ../fetch.sh has put in ARM64_ELFUTILS.
if(EXISTS "${ARM64_ELFUTILS}")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ergon_source}/src/stacks/*.c ${ergon_source}/src/format/stacks/*.c)
    add_executable(sampled_command sampled_command.c ${sources})
    set_target_properties(sampled_command PROPERTIES RUNTIME_OUTPUT_DIRECTORY programs)
    target_compile_options(sampled_command PRIVATE -O1 -g0)
    target_include_directories(sampled_command SYSTEM PRIVATE ${ARM64_ELFUTILS}/usr/include)
    target_link_directories(sampled_command PRIVATE ${ARM64_ELFUTILS}/usr/lib/aarch64-linux-gnu)
    target_link_libraries(sampled_command PRIVATE ergon_events ergon_format dw elf z zstd lzma bz2 m)
endif()
