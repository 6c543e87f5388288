add_executable(pipeline pipeline.c)
target_link_libraries(pipeline PRIVATE ergon::ergon Threads::Threads)
set_target_properties(pipeline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
