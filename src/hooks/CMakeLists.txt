enable_language(ASM)

file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
# The probe's wrappers of exec() and _exit() work only in a library that is preloaded.
add_library(ergon_hooks SHARED ${sources} ../probe/preloaded/wrappers.c)
target_link_libraries(ergon_hooks PRIVATE ergon ergon_base ${CMAKE_DL_LIBS})
# Lazy binding would run the dynamic linker inside the program's spans.
target_link_options(ergon_hooks PRIVATE LINKER:-z,now)
set_target_properties(ergon_hooks PROPERTIES
    OUTPUT_NAME ergon-hooks
    INSTALL_RPATH "$ORIGIN"
    BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS ergon_hooks LIBRARY DESTINATION ${ERGON_LIBDIR})
