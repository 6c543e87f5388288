enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# No lazy binding inside spans, and a build tree that can be copied.
add_link_options(LINKER:-z,now)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../../../${ERGON_LIBDIR}")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

add_custom_target(harmless_programs)
foreach(source processes.c unwinding.cpp signals.c own_malloc.c surroundings.c server.c)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ergon Threads::Threads)
    add_dependencies(harmless_programs ${name})
endforeach()

# The C++ runtime allocates before libergon's constructor has run.
set_target_properties(own_malloc PROPERTIES LINKER_LANGUAGE CXX)
target_link_options(own_malloc PRIVATE LINKER:--no-as-needed)

add_library(unloaded MODULE unloaded.c)
target_link_libraries(unloaded PRIVATE ergon)
add_executable(unloader unloader.c)
target_include_directories(unloader PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unloader PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_executable(late_loader late_loader.c)
target_link_libraries(late_loader PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(harmless_programs unloaded unloader late_loader)

# The probe itself under ThreadSanitizer, which cannot be combined with the other sanitizers.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_c_source_compiles("int main(void) { return 0; }" ERGON_HAS_TSAN)
if(ERGON_HAS_TSAN AND NOT ERGON_SANITIZE)
    foreach(layer base format events plan job recorder ascend)
        get_target_property(folder ergon_${layer} SOURCE_DIR)
        get_target_property(sources ergon_${layer} SOURCES)
        list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
        set(${layer}_sources ${sources})
    endforeach()
    ergon_layer(tsan_layers ${base_sources} ${format_sources} ${events_sources} ${plan_sources} ${job_sources})
    add_executable(crowd_tsan crowd.c ${recorder_sources} ${ascend_sources}
        ${PROJECT_SOURCE_DIR}/src/probe/link/image_shared.c)
    target_link_libraries(crowd_tsan PRIVATE tsan_layers Threads::Threads ${CMAKE_DL_LIBS})
    add_dependencies(harmless_programs crowd_tsan)
    # The linter would read each source twice.
    set_target_properties(tsan_layers crowd_tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    # GCC warns of each fence, which this sanitizer does not follow.
    target_compile_options(tsan_layers PUBLIC -fsanitize=thread -O1 $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
    target_compile_definitions(crowd_tsan PRIVATE ERGON_UNDER_TSAN)
    target_link_options(crowd_tsan PRIVATE -fsanitize=thread)
endif()
