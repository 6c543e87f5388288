enable_language(ASM)
add_subdirectory(preload)

file(GLOB sources CONFIGURE_DEPENDS *.c */*.c */*.S)
list(FILTER sources EXCLUDE REGEX "/(preload|jit)/[^/]*$")
add_library(ergon_hooks SHARED ${sources})
# No symbol of the stub is used. With it, preloading this library works too.
target_link_libraries(ergon_hooks PRIVATE ergon ergon_base ${CMAKE_DL_LIBS}
    -Wl,--push-state,--no-as-needed ergon_preload -Wl,--pop-state)
# now: lazy binding would run the dynamic linker inside the program's spans.
target_link_options(ergon_hooks PRIVATE LINKER:-z,now LINKER:-z,nodelete)
# In dlopen(), glibc reads 16 bytes of the token at once. Without the slashes, Valgrind reports that as an error.
set_target_properties(ergon_hooks PROPERTIES
    OUTPUT_NAME ergon-hooks
    INSTALL_RPATH "$ORIGIN////////////////"
    BUILD_WITH_INSTALL_RPATH ON)

# Apart, because Kokkos loads the hooks with RTLD_GLOBAL, and a program may have its own Initialize().
add_library(ergon_jit SHARED jit/jit.c)
target_link_libraries(ergon_jit PRIVATE ergon_base)
target_link_options(ergon_jit PRIVATE LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(ergon_jit PROPERTIES OUTPUT_NAME ergon-jit)

# For libergon-devices. A runtime aborts if its tool cannot be loaded, as when static TLS has run out.
ergon_layer(ergon_device_ranges core/ranges.c core/warn.c)
target_compile_definitions(ergon_device_ranges PRIVATE RANGES_TLS_MODEL="global-dynamic")
target_link_libraries(ergon_device_ranges PRIVATE ergon_base)

install(TARGETS ergon_hooks ergon_jit LIBRARY DESTINATION ${ERGON_LIBDIR})
