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

add_executable(ergon_cli
    dry_run.c environment.c launch.c list.c main.c options.c passes.c placeholders.c relay.c report.c run.c run_options.c
    msprof_options.c node_options.c program.c rank.c remote.c screen.c speaker.c top.c
    export.c import.c import/agents.c import/cells.c import/gather.c import/lines.c import/msprof.c import/number.c
    import/pieces.c import/rocprof.c import/rotation.c import/sources.c import/store.c import/table.c
    bench.c bench_repeats.c bench_report.c diff.c
    input/backslash.c input/decode.c input/document.c input/input.c input/json.c input/keys.c input/text.c
    input/value.c input/value_events.c input/value_job.c input/yaml.c)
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
