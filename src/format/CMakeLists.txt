# libergon takes only the writers from this archive; they need libc alone.
file(GLOB sources CONFIGURE_DEPENDS record/*.c)
list(FILTER sources EXCLUDE REGEX /builder\\.c$)
ergon_layer(ergon_format ${sources} read/codec.c read/decode.c read/scanner.c read/pool_reader.c read/tail.c)
target_link_libraries(ergon_format PUBLIC ergon_base)

if(NOT ERGON_BUILD_CLI)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS read/*.c archive/*.c)
list(FILTER sources EXCLUDE REGEX "/(codec|decode|scanner|pool_reader|tail)\\.c$")
ergon_layer(ergon_archive ${sources} record/builder.c)
target_include_directories(ergon_archive SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(ergon_archive PUBLIC ergon_format PRIVATE ${ZSTD_LIBRARY})
