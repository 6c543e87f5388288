file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_job ${sources})
target_link_libraries(ergon_job PUBLIC ergon_plan)
