file(GLOB sources CONFIGURE_DEPENDS *.c counters/*.c thread/*.c api/*.c)
list(FILTER sources EXCLUDE REGEX "/hide_exports\\.c$")
add_library(ergon_recorder OBJECT ${sources})
target_link_libraries(ergon_recorder PUBLIC ergon_job)
set_source_files_properties(api/spans.c PROPERTIES COMPILE_OPTIONS -falign-functions=64)
set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

add_library(ergon SHARED link/image_shared.c)
add_library(ergon::ergon ALIAS ergon)
target_include_directories(ergon PUBLIC ${headers})
target_link_libraries(ergon PRIVATE ergon_recorder ergon_ascend)
set_target_properties(ergon PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libergon.map)
# now: no lazy binding inside a span. nodelete: threads still run its exit handler after a dlclose().
# Bsymbolic-functions: what another copy passes on to this one stays in this one.
target_link_options(ergon PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libergon.map
    LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

# libergon.a holds one object. Any call then brings in the constructor too, and every symbol but the public
# ones can be made local, so that none clashes with a program's own.
add_library(ergon_image OBJECT EXCLUDE_FROM_ALL link/image_static.c api/hide_exports.c)
target_link_libraries(ergon_image PRIVATE ergon_job)
ergon_in_recorder(ergon_recorder ergon_ascend ergon_image ergon_job ergon_plan ergon_events ergon_format ergon_base)
set(objects $<TARGET_OBJECTS:ergon_recorder> $<TARGET_OBJECTS:ergon_ascend> $<TARGET_OBJECTS:ergon_image>)
set(layers $<TARGET_FILE:ergon_job> $<TARGET_FILE:ergon_plan> $<TARGET_FILE:ergon_events> $<TARGET_FILE:ergon_format> $<TARGET_FILE:ergon_base>)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/link/static.ld)
if(CMAKE_CONFIGURATION_TYPES)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/ergon-$<CONFIG>.o)
else()
    set(object ${CMAKE_CURRENT_BINARY_DIR}/ergon.o)
endif()
add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r -T ${script} -o ${object}.whole ${objects} ${layers}
    COMMAND ${CMAKE_OBJCOPY} --wildcard -G !ergon_private_* -G ergon_* ${object}.whole ${object}
    DEPENDS ergon_recorder ergon_ascend ergon_image ergon_job ergon_plan ergon_events ergon_format ergon_base ${objects} ${script}
    COMMAND_EXPAND_LISTS VERBATIM)

add_library(ergon_static STATIC ${object})
add_library(ergon::static ALIAS ergon_static)
target_include_directories(ergon_static INTERFACE ${headers})
target_link_libraries(ergon_static INTERFACE -pthread ${CMAKE_DL_LIBS})
set_target_properties(ergon_static PROPERTIES
    OUTPUT_NAME ergon EXPORT_NAME static LINKER_LANGUAGE C
    ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} EXCLUDE_FROM_ALL $<NOT:$<BOOL:${ERGON_INSTALL}>>)
