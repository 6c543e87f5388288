set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(drive drive.c)
target_link_libraries(drive PRIVATE ergon Threads::Threads)
# A fixed address for breakpoints, no lazy binding inside spans, and a build tree that can be copied.
target_link_options(drive PRIVATE -no-pie LINKER:-z,now)
set_target_properties(drive PROPERTIES INSTALL_RPATH "$ORIGIN/../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)

add_executable(refuse_perf refuse_perf.c)
add_subdirectory(mpi)
add_subdirectory(gpus)

if(TARGET cupti_headers)
    add_subdirectory(cuda)
endif()
