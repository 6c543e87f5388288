file(GLOB sources CONFIGURE_DEPENDS core/*.c cuda/*.c opencl/*.c rocm/*.c)
add_library(ergon_devices SHARED ${sources} ../hooks/core/ranges.c)
# A runtime aborts if its tool cannot be loaded, as for want of static TLS.
target_compile_definitions(ergon_devices PRIVATE RANGES_TLS_MODEL="global-dynamic")
target_link_libraries(ergon_devices PRIVATE ergon ergon_plan ${CMAKE_DL_LIBS})
# now: no lazy binding inside a span. nodelete: a runtime may unload its tool with callbacks still to come.
target_link_options(ergon_devices PRIVATE LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(ergon_devices PROPERTIES
    OUTPUT_NAME ergon-devices
    INSTALL_RPATH "$ORIGIN"
    BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS ergon_devices LIBRARY DESTINATION ${ERGON_LIBDIR})
