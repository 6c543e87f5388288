add_executable(known_time known_time.c)
target_link_libraries(known_time PRIVATE ergon Threads::Threads)
set_target_properties(known_time PROPERTIES
    INSTALL_RPATH "$ORIGIN/../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)

add_library(many_cpus MODULE many_cpus.c)
target_link_libraries(many_cpus PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(many_cpus PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
