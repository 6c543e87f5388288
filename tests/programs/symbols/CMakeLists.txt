set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(symbolize symbolize.c)
target_link_libraries(symbolize PRIVATE ergon_stacks)
