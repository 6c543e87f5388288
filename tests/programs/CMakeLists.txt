set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(drive drive.c)
target_link_libraries(drive PRIVATE ergon Threads::Threads ${CMAKE_DL_LIBS})
# A fixed address for breakpoints, no lazy binding inside spans, and a build tree that can be copied.
target_link_options(drive PRIVATE -no-pie LINKER:-z,now)
set_target_properties(drive PROPERTIES INSTALL_RPATH "$ORIGIN/../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)

add_executable(refuse_perf refuse_perf.c)
add_library(no_flock MODULE no_flock.c)
add_library(soft_pmu MODULE soft_pmu.c)
target_link_libraries(soft_pmu PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(no_flock soft_pmu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE /CMakeLists.txt "")
foreach(folder ${folders})
    add_subdirectory(${folder})
endforeach()

add_executable(dispatches dispatches.c)
target_link_libraries(dispatches PRIVATE ergon_analysis)
add_executable(replayed replayed.c)
target_link_libraries(replayed PRIVATE ergon_analysis)

set(device_core core.c counting.c grouping.c launch.c aggregation.c handle_map.c pool.c)
list(TRANSFORM device_core PREPEND ${PROJECT_SOURCE_DIR}/src/devices/core/)
add_executable(made_up_backend made_up_backend.c ${device_core})
target_link_libraries(made_up_backend PRIVATE ergon ergon_plan ergon_device_ranges)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    add_library(opencl_other_layer MODULE opencl/other_layer.c)
    target_include_directories(opencl_other_layer SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
    set_target_properties(opencl_other_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

    add_executable(opencl_kernels opencl/kernels.c opencl/abi.c)
    target_include_directories(opencl_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(opencl_kernels PRIVATE ergon OpenCL::OpenCL)
    set_target_properties(opencl_kernels PROPERTIES
        INSTALL_RPATH "$ORIGIN/../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)
endif()

add_executable(burner burner.c)
target_link_libraries(burner PRIVATE ergon)
