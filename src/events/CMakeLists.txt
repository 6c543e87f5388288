ergon_layer(ergon_events perf.c)
target_link_libraries(ergon_events PUBLIC ergon_base ${CMAKE_DL_LIBS})
