# Joins the files of page/ into one page, and makes C of what comes before and after the run's data.

set(page_directory ${CMAKE_CURRENT_LIST_DIR}/page)
set(page_scripts format.js elements.js table.js durations.js units.js functions.js flame.js
    telemetry.js ranks.js run.js main.js)

function(ergon_read_page variable)
    set(joined "")
    foreach(name ${ARGN})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_directory}/${name})
        file(READ ${page_directory}/${name} text)
        string(APPEND joined "${text}")
    endforeach()
    set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

function(ergon_page_bytes variable text)
    string(HEX "${text}" digits)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    set(${variable} "${bytes}" PARENT_SCOPE)
endfunction()

function(ergon_write_page path)
    ergon_read_page(page page.html)
    ergon_read_page(style page.css)
    ergon_read_page(script ${page_scripts})
    string(REPLACE "/* STYLE */" "${style}" page "${page}")
    string(REPLACE "/* SCRIPT */" "${script}" page "${page}")
    string(REGEX MATCH "^(.*)\"DATA\"(.*)$" whole "${page}")
    set(after "${CMAKE_MATCH_2}")
    ergon_page_bytes(before "${CMAKE_MATCH_1}")
    ergon_page_bytes(after "${after}")
    file(CONFIGURE OUTPUT ${path} @ONLY CONTENT
        "const unsigned char html_before[] = {@before@0};\nconst unsigned char html_after[] = {@after@0};\n")
endfunction()

ergon_write_page(${CMAKE_CURRENT_BINARY_DIR}/html_page.c)
target_sources(ergon_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/html_page.c)
