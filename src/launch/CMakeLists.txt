file(GLOB sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_launch ${sources})
target_compile_definitions(ergon_launch PRIVATE ERGON_BIN_TO_LIB="../${ERGON_LIBDIR}")
target_link_libraries(ergon_launch PUBLIC ergon_options ergon_input ergon_node)
