ergon_layer(ergon_analysis
    estimate.c figure.c fold.c label.c load.c misuse.c process.c profile.c ratios.c rotation_warnings.c rows.c
    phases.c sample.c sampling.c stack.c sites.c sort.c view.c)
target_link_libraries(ergon_analysis PUBLIC ergon_events m)
