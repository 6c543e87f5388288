file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_analysis ${sources})
target_link_libraries(ergon_analysis PUBLIC ergon_archive ergon_plan m)
