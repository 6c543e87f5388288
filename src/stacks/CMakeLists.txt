file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_stacks ${sources})
target_include_directories(ergon_stacks SYSTEM PUBLIC ${DW_INCLUDE_DIR} ${ELF_INCLUDE_DIR})
target_link_libraries(ergon_stacks PUBLIC ergon_archive ergon_events ${DW_LIBRARY} ${ELF_LIBRARY} m)
target_link_libraries(ergon_stacks PRIVATE ${ZLIB_LIBRARY})

# It is only ever a static library, so it cannot be loaded on demand; and conda-forge lacks it.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
find_library(IBERTY_LIBRARY iberty)
if(IBERTY_INCLUDE_DIR AND IBERTY_LIBRARY)
    set_source_files_properties(symbols/function_name.c PROPERTIES COMPILE_DEFINITIONS ERGON_HAS_LIBIBERTY
                                COMPILE_OPTIONS "-isystem;${IBERTY_INCLUDE_DIR}")
    target_link_libraries(ergon_stacks PRIVATE ${IBERTY_LIBRARY})
else()
    message(STATUS "Without libiberty (libiberty-dev in Debian), Rust's functions are not fully demangled")
endif()
