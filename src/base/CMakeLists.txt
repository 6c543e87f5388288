ergon_layer(ergon_base file.c log.c suggest.c text.c)
target_link_libraries(ergon_base PUBLIC Threads::Threads)
