file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_base ${sources})
target_link_libraries(ergon_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
