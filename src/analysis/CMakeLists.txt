ergon_layer(ergon_analysis demangle.c fold.c load.c misuse.c process.c profile.c ratios.c rows.c sort.c view.c)
target_link_libraries(ergon_analysis PUBLIC ergon_events)
