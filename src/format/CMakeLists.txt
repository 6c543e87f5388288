# libergon takes only the writers from this archive; they need libc alone.
ergon_layer(ergon_format
    appender.c block.c buffer.c crc32c.c layout.c machine.c meta.c records.c rendezvous.c telemetry.c
    codec.c decode.c scanner.c tail.c)
target_link_libraries(ergon_format PUBLIC ergon_base)

if(NOT ERGON_BUILD_CLI)
    return()
endif()

find_path(ZSTD_INCLUDE_DIR zstd.h)
find_library(ZSTD_LIBRARY zstd)
if(NOT ZSTD_INCLUDE_DIR OR NOT ZSTD_LIBRARY)
    message(FATAL_ERROR "The ergon command needs zstd: run 'make deps', or install libzstd-dev. "
                        "-DERGON_BUILD_CLI=OFF builds the libraries alone.")
endif()

ergon_layer(ergon_archive bench.c builder.c compact.c detail.c histogram.c items.c ledger.c listing.c reader.c
    summary.c sums.c tree.c volume.c)
target_include_directories(ergon_archive SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(ergon_archive PUBLIC ergon_format PRIVATE ${ZSTD_LIBRARY})
