file(GLOB sources CONFIGURE_DEPENDS *.c sensors/*.c)
ergon_layer(ergon_node ${sources})
target_link_libraries(ergon_node PUBLIC ergon_analysis ${CMAKE_DL_LIBS})
