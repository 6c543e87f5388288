file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_stacks ${sources})
target_include_directories(ergon_stacks SYSTEM PUBLIC ${DW_INCLUDE_DIR} ${ELF_INCLUDE_DIR})
target_link_libraries(ergon_stacks PUBLIC ergon_archive ergon_events ${DW_LIBRARY} ${ELF_LIBRARY} m)
