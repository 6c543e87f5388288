file(GLOB sources CONFIGURE_DEPENDS *.c compare/*.c energy/*.c timeline/*.c)
ergon_layer(ergon_analysis ${sources})
target_link_libraries(ergon_analysis PUBLIC ergon_archive ergon_events m)
