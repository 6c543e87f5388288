# libergon takes only the writers from this archive; they need libc alone.
ergon_layer(ergon_format
    appender.c block.c buffer.c crc32c.c layout.c machine.c meta.c meta_writer.c records.c rendezvous.c
    telemetry.c codec.c decode.c scanner.c pool_reader.c tail.c)
target_link_libraries(ergon_format PUBLIC ergon_base)

if(NOT ERGON_BUILD_CLI)
    return()
endif()

ergon_layer(ergon_archive bench.c builder.c detail.c entries.c histogram.c interval_set.c items.c ledger.c
    listing.c newest.c reader.c salvage.c strays.c summary.c sums.c tree.c volume.c)
target_include_directories(ergon_archive SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(ergon_archive PUBLIC ergon_format PRIVATE ${ZSTD_LIBRARY})
