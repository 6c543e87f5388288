ergon_layer(ergon_events
    breakpoint.c catalogue.c cause.c fields.c filter.c fit.c generic.c libpfm.c parse.c perf.c prove.c resolve.c
    spelling.c sysfs.c target.c terms.c tracepoint.c
    defaults.c groups.c held.c iterations.c pack.c plan_resolve.c split.c
    job.c job_key.c job_ranks.c job_run.c plan_amounts.c plan_msprof.c
    counter_set.c launcher.c plan.c plan_text.c ratio.c process_counters.c schedule.c totals.c usage.c)
target_link_libraries(ergon_events PUBLIC ergon_format ${CMAKE_DL_LIBS})
