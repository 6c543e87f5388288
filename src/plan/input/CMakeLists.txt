file(GLOB sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_input ${sources})
target_include_directories(ergon_input SYSTEM PRIVATE ${YAML_INCLUDE_DIR})
target_link_libraries(ergon_input PUBLIC ergon_plan PRIVATE ${YAML_LIBRARY})
