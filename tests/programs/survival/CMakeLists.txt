add_executable(tally tally.c)
target_link_libraries(tally PRIVATE ergon Threads::Threads ${CMAKE_DL_LIBS})
add_executable(killer killer.c)

foreach(shim hold_reader kill_points next_month no_room no_sockets)
    add_library(${shim} MODULE ${shim}.c)
    target_link_libraries(${shim} PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(${shim} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
