find_path(YAML_INCLUDE_DIR yaml.h)
find_library(YAML_LIBRARY yaml)
if(NOT YAML_INCLUDE_DIR OR NOT YAML_LIBRARY)
    message(FATAL_ERROR "The ergon command needs libyaml: run 'make deps', or install libyaml-dev. "
                        "-DERGON_BUILD_CLI=OFF builds the libraries alone.")
endif()

find_path(CSV_INCLUDE_DIR csv.h)
find_library(CSV_LIBRARY csv)
if(NOT CSV_INCLUDE_DIR OR NOT CSV_LIBRARY)
    message(FATAL_ERROR "The ergon command needs libcsv: run 'make deps', or install libcsv-dev. "
                        "-DERGON_BUILD_CLI=OFF builds the libraries alone.")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/chip[a-z_]*\\.c$")
add_executable(ergon_cli ${sources})
set_target_properties(ergon_cli PROPERTIES OUTPUT_NAME ergon)
target_compile_definitions(ergon_cli PRIVATE ERGON_BIN_TO_LIB="../${ERGON_LIBDIR}")
target_include_directories(ergon_cli SYSTEM PRIVATE ${CSV_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR} ${YAML_INCLUDE_DIR})
target_link_libraries(ergon_cli PRIVATE ergon_node ergon_output ${CSV_LIBRARY} ${JANSSON_LIBRARY} ${YAML_LIBRARY})
add_dependencies(ergon_cli ergon_hooks)

if(TARGET cupti_headers)
    target_sources(ergon_cli PRIVATE chip.c ../devices/cuda_api.c ../devices/cuda_metrics.c ../devices/grouping.c)
    target_link_libraries(ergon_cli PRIVATE cupti_headers)
else()
    target_sources(ergon_cli PRIVATE chip_absent.c)
endif()
