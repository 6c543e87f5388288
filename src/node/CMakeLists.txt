file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_node ${sources})
target_link_libraries(ergon_node PUBLIC ergon_analysis ergon_stacks ergon_job ${CMAKE_DL_LIBS})
