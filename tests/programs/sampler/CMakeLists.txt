add_executable(known_time known_time.c)
target_link_libraries(known_time PRIVATE ergon Threads::Threads)
set_target_properties(known_time PROPERTIES
    INSTALL_RPATH "$ORIGIN/../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)
