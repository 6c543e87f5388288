file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_events ${sources})
target_link_libraries(ergon_events PUBLIC ergon_format ${CMAKE_DL_LIBS})
