file(GLOB sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_plan ${sources})
target_link_libraries(ergon_plan PUBLIC ergon_events)
