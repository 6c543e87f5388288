# The stub is linked with an empty library in libc's name, so that it needs no particular release of libc.
file(CONFIGURE OUTPUT nothing.c CONTENT "")
add_library(ergon_any_libc SHARED ${CMAKE_CURRENT_BINARY_DIR}/nothing.c)
target_link_options(ergon_any_libc PRIVATE -nostdlib LINKER:-soname,libc.so.6)
set_target_properties(ergon_any_libc PROPERTIES NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# It runs before a sanitizer has started.
add_library(ergon_preload SHARED preload.c ../core/elf_dynamic.c)
target_include_directories(ergon_preload PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(ergon_preload PRIVATE -fno-sanitize=all -fno-stack-protector -U_FORTIFY_SOURCE -fplt -fno-lto)
add_dependencies(ergon_preload ergon_any_libc)
target_link_libraries(ergon_preload PRIVATE -Wl,--no-as-needed $<TARGET_FILE:ergon_any_libc> ${CMAKE_DL_LIBS})
# norelro: a page of its own for the imports would add 3% to a short process, and the stub has a writable
# pointer to the hooks anyway.
target_link_options(ergon_preload PRIVATE -nostdlib LINKER:-z,now LINKER:-z,nodelete LINKER:-z,noseparate-code
    LINKER:-z,norelro LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload.map)
set_target_properties(ergon_preload PROPERTIES
    OUTPUT_NAME ergon-preload SKIP_BUILD_RPATH ON LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/preload.map)
if(ERGON_SANITIZE)
    # Sanitized hooks need their runtime, which cannot be loaded late.
    target_link_libraries(ergon_preload PRIVATE asan)
endif()
install(TARGETS ergon_preload LIBRARY DESTINATION ${ERGON_LIBDIR})

# LD_PRELOAD names ergon/${PLATFORM}/libergon-preload.so, where glibc's loader puts its name for the processor.
# The link beside those folders is for a shell or make that has expanded the token to nothing.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(platforms aarch64)
    set(platforms_32 v8l)
else()
    set(platforms x86_64 haswell xeon_phi)
    set(platforms_32 i686 i586)
endif()
set(tree ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ergon)
set(name libergon-preload.so)
foreach(platform ${platforms} ${platforms_32})
    file(MAKE_DIRECTORY ${tree}/${platform})
    if(platform IN_LIST platforms)
        file(CREATE_LINK ../../${name} ${tree}/${platform}/${name} SYMBOLIC)
    else()
        file(CREATE_LINK ../empty-elf32 ${tree}/${platform}/${name} SYMBOLIC)
    endif()
endforeach()
file(CREATE_LINK ../${name} ${tree}/${name} SYMBOLIC)

add_library(ergon_empty_elf32 OBJECT empty_elf32.c)
target_compile_options(ergon_empty_elf32 PRIVATE -fno-sanitize=all -fno-lto)
add_custom_command(OUTPUT ${tree}/empty-elf32
    COMMAND ${CMAKE_OBJCOPY} -O binary -j .image $<TARGET_OBJECTS:ergon_empty_elf32> ${tree}/empty-elf32
    DEPENDS ergon_empty_elf32 $<TARGET_OBJECTS:ergon_empty_elf32> VERBATIM)
add_custom_target(ergon_preload_32 DEPENDS ${tree}/empty-elf32)
add_dependencies(ergon_preload ergon_preload_32)
install(DIRECTORY ${tree} DESTINATION ${ERGON_LIBDIR})
