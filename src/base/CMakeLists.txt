ergon_layer(ergon_base clock.c demangle.c file.c heap.c log.c map.c pages.c progress.c sorter.c suggest.c text.c)
target_link_libraries(ergon_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
