add_executable(collector collector/collect.c collector/heap.c collector/main.c collector/scheduler.c)
target_link_libraries(collector PRIVATE ergon::ergon Threads::Threads)
set_target_properties(collector PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# edge_bench takes longer to compile than all the rest, so `make demo` leaves it out. The switch lasts for one
# configuration, so that the next `make` in the same directory builds it.
if(NOT (ERGON_SKIP_LIBTORCH OR ERGON_SANITIZE OR CMAKE_CROSSCOMPILING))
    include(Libtorch.cmake)
endif()
unset(ERGON_SKIP_LIBTORCH CACHE)

if(TARGET libtorch)
    # It goes to bin/, where it finds ergon beside it.
    add_executable(edge_bench edge_bench.cpp)
    target_link_libraries(edge_bench PRIVATE ergon::ergon libtorch)
    # Debug information for libtorch's headers is slow to write.
    target_compile_options(edge_bench PRIVATE -g0)
endif()
