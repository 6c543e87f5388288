ergon_layer(ergon_events
    breakpoint.c catalogue.c cause.c fields.c filter.c fit.c generic.c libpfm.c parse.c perf.c prove.c resolve.c
    spelling.c sysfs.c terms.c tracepoint.c)
target_link_libraries(ergon_events PUBLIC ergon_base ${CMAKE_DL_LIBS})
