file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_import ${sources})
target_include_directories(ergon_import SYSTEM PRIVATE ${SQLITE_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR})
target_link_libraries(ergon_import PUBLIC ergon_archive PRIVATE ergon_device_counters ${SQLITE_LIBRARY} ${JANSSON_LIBRARY})
