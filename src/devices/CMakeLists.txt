# What is known of devices' counters without a recording. The command needs it too, for --chip, doctor and import.
set(counter_sources core/aggregation.c core/grouping.c cuda/api.c cuda/cupti_search.c cuda/metrics.c)
ergon_layer(ergon_device_counters ${counter_sources})
target_link_libraries(ergon_device_counters PUBLIC ergon_plan ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c */*.c)
list(FILTER sources EXCLUDE REGEX ^ascend/)
list(REMOVE_ITEM sources ${counter_sources})
add_library(ergon_devices SHARED ${sources})
target_link_libraries(ergon_devices PRIVATE ergon ergon_device_counters ergon_device_ranges)
# now: no lazy binding inside a span. nodelete: a runtime may unload its tool with callbacks still to come.
target_link_options(ergon_devices PRIVATE LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(ergon_devices PROPERTIES
    OUTPUT_NAME ergon-devices
    INSTALL_RPATH "$ORIGIN"
    BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS ergon_devices LIBRARY DESTINATION ${ERGON_LIBDIR})
