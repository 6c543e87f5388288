file(GLOB sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_options ${sources})
target_link_libraries(ergon_options PUBLIC ergon_plan ergon_archive)
