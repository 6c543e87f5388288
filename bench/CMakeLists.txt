# One program a tool. One whose tool is missing is not built, and the driver says so.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(with_clock with_clock.c)
add_executable(with_read with_read.c)
add_executable(with_wakeups with_wakeups.c)
add_executable(with_ergon with_ergon.c)
target_link_libraries(with_ergon PRIVATE ergon::ergon)

add_executable(with_assist with_assist.c)
target_link_libraries(with_assist PRIVATE ergon::ergon Threads::Threads)

add_executable(with_phases with_phases.c)
target_link_libraries(with_phases PRIVATE ergon::ergon Threads::Threads)

add_executable(with_switches with_switches.c)
target_link_libraries(with_switches PRIVATE ergon::ergon Threads::Threads)

add_executable(with_rotation with_rotation.c)
target_link_libraries(with_rotation PRIVATE ergon::ergon)

add_executable(with_starts with_starts.c)
target_link_libraries(with_starts PRIVATE ergon::ergon Threads::Threads)

add_executable(with_units with_units.c)
target_link_libraries(with_units PRIVATE ergon::ergon)

add_executable(with_paths with_paths.c)
target_link_libraries(with_paths PRIVATE ergon::ergon)

add_executable(with_many with_many.c)
target_link_libraries(with_many PRIVATE ergon::ergon Threads::Threads)

add_executable(with_shapes with_shapes.c)
target_include_directories(with_shapes PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(with_shapes PRIVATE ergon::ergon Threads::Threads)

add_executable(clone_node clone_node.c)
target_link_libraries(clone_node PRIVATE ergon_archive)

# The tests have a target of the same name.
add_executable(bench_refuse_perf ${PROJECT_SOURCE_DIR}/tests/programs/refuse_perf.c)
set_target_properties(bench_refuse_perf PROPERTIES OUTPUT_NAME refuse_perf)
add_library(bench_many_cpus MODULE ${PROJECT_SOURCE_DIR}/tests/programs/sampler/many_cpus.c)
target_link_libraries(bench_many_cpus PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(bench_many_cpus PROPERTIES OUTPUT_NAME many_cpus
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(with_inherited with_inherited.c)
target_link_libraries(with_inherited PRIVATE Threads::Threads)

add_executable(with_uftrace with_uftrace.c)
target_compile_options(with_uftrace PRIVATE -pg)

find_path(PAPI_INCLUDE_DIR papi.h HINTS ${ERGON_PEERS}/include)
find_library(PAPI_LIBRARY papi HINTS ${ERGON_PEERS}/lib)
if(PAPI_INCLUDE_DIR AND PAPI_LIBRARY)
    add_executable(with_papi with_papi.c)
    target_include_directories(with_papi SYSTEM PRIVATE ${PAPI_INCLUDE_DIR})
    target_link_libraries(with_papi PRIVATE ${PAPI_LIBRARY})
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(LTTNG IMPORTED_TARGET lttng-ust>=2.13)
if(LTTNG_FOUND)
    add_executable(with_lttng with_lttng.c)
    target_include_directories(with_lttng PRIVATE .)
    target_link_libraries(with_lttng PRIVATE PkgConfig::LTTNG ${CMAKE_DL_LIBS})
endif()

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    add_executable(with_opencl ${PROJECT_SOURCE_DIR}/tests/programs/opencl/kernels.c)
    target_link_libraries(with_opencl PRIVATE ergon::ergon OpenCL::OpenCL)
    add_executable(with_dispatches with_dispatches.c)
    target_link_libraries(with_dispatches PRIVATE OpenCL::OpenCL)
endif()

add_executable(with_macros with_macros.c)
target_link_libraries(with_macros PRIVATE ergon::ergon)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    add_executable(with_guards with_guards.cpp)
    target_link_libraries(with_guards PRIVATE ergon::ergon)
    add_library(empty_callback MODULE empty_callback.cpp)
    target_include_directories(empty_callback PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(empty_callback PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(empty_callback PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
