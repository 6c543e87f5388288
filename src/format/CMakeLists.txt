# libergon takes only the writers from this archive; they need libc alone.
ergon_layer(ergon_format
    appender.c block.c buffer.c crc32c.c layout.c meta.c records.c rendezvous.c telemetry.c
    decode.c listing.c reader.c scanner.c tail.c)
target_link_libraries(ergon_format PUBLIC ergon_base)
