file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ergon SHARED ${sources})
add_library(ergon::ergon ALIAS ergon)
target_include_directories(ergon PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(ergon PRIVATE ergon_events)
set_target_properties(ergon PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libergon.map)

# now: no lazy binding inside a span. nodelete: threads still run its exit handler after a dlclose().
target_link_options(ergon PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libergon.map LINKER:-z,now LINKER:-z,nodelete)
set_source_files_properties(spans.c PROPERTIES COMPILE_OPTIONS -falign-functions=64)
