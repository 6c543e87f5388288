# libergon links these objects; the rest of devices/ is libergon-devices.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ergon_ascend OBJECT ${sources})
target_link_libraries(ergon_ascend PRIVATE ergon_job)
