find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
    message(FATAL_ERROR "The ergon command needs Jansson: run 'make deps', or install libjansson-dev. "
                        "-DERGON_BUILD_CLI=OFF builds the libraries alone.")
endif()

find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
    message(FATAL_ERROR "The ergon command needs zlib: run 'make deps', or install zlib1g-dev. "
                        "-DERGON_BUILD_CLI=OFF builds the libraries alone.")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
ergon_layer(ergon_output ${sources})
target_include_directories(ergon_output SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(ergon_output PUBLIC ergon_analysis PRIVATE ${JANSSON_LIBRARY} ZLIB::ZLIB -pthread)
include(html/Page.cmake)
