file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ../launch/*.c ../plan/options/*.c ../plan/input/*.c)
add_executable(ergon_cli ${sources})
set_target_properties(ergon_cli PROPERTIES OUTPUT_NAME ergon)
target_compile_definitions(ergon_cli PRIVATE ERGON_BIN_TO_LIB="../${ERGON_LIBDIR}")
target_include_directories(ergon_cli SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR} ${YAML_INCLUDE_DIR})
target_link_libraries(ergon_cli PRIVATE ergon_node ergon_import ergon_output ergon_device_counters
    ${JANSSON_LIBRARY} ${YAML_LIBRARY})
add_dependencies(ergon_cli ergon_hooks)
