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

ergon_layer(ergon_output csv.c export.c grid.c json.c json_run.c live.c long_form.c mmtk.c output.c table.c table_spreads.c table_telemetry.c
    rocprof.c rocprof_rows.c staged.c terminal.c
    compare/cells.c compare/diff_long.c compare/diff_markdown.c compare/diff_table.c compare/means_long.c
    compare/means_table.c compare/record.c)
target_include_directories(ergon_output SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(ergon_output PUBLIC ergon_analysis PRIVATE ${JANSSON_LIBRARY})
target_sources(ergon_output PRIVATE timeline/chrome.c timeline/folded.c timeline/outlet.c timeline/perfetto.c)
target_link_libraries(ergon_output PRIVATE ZLIB::ZLIB -pthread)

target_sources(ergon_output PRIVATE
    html/flame.c html/html.c html/ranks.c html/run.c html/series.c html/telemetry.c html/units.c html/values.c)
include(html/Page.cmake)
