set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(disables_counters disables_counters.c)
target_link_libraries(disables_counters PRIVATE ergon)
add_executable(counts_calls counts_calls.c)
target_link_libraries(counts_calls PRIVATE ergon ${CMAKE_DL_LIBS})
add_executable(unmarked_work unmarked_work.c)
add_executable(kill_on_call kill_on_call.c)
