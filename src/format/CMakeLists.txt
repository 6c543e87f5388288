# A program takes only the objects that it uses from this archive. Those that libergon uses need libc alone.
file(GLOB sources CONFIGURE_DEPENDS record/*.c read/*.c)
ergon_layer(ergon_format ${sources})
target_link_libraries(ergon_format PUBLIC ergon_base)

if(ERGON_BUILD_CLI)
    file(GLOB sources CONFIGURE_DEPENDS archive/*.c stacks/*.c)
    ergon_layer(ergon_archive ${sources})
    target_include_directories(ergon_archive SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
    target_link_libraries(ergon_archive PUBLIC ergon_format PRIVATE ${ZSTD_LIBRARY})
endif()
