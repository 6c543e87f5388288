# Man pages and shell completion. The pages are made of the header and of --help, so they cannot drift.

set(ERGON_MANUAL_COMMAND "" CACHE FILEPATH "In a cross-build, a host's ergon whose help makes the man pages")

if(TARGET ergon_cli)
    install(FILES ${PROJECT_SOURCE_DIR}/completion/ergon.bash
        DESTINATION share/bash-completion/completions RENAME ergon)
    install(FILES ${PROJECT_SOURCE_DIR}/completion/_ergon DESTINATION share/zsh/site-functions)
endif()

find_program(ERGON_AWK NAMES awk mawk gawk NO_CMAKE_FIND_ROOT_PATH)
if(NOT ERGON_AWK)
    message(STATUS "Building without man pages, which need awk")
    return()
endif()

function(ergon_manual)
    set(source ${PROJECT_SOURCE_DIR}/man)
    set(pages ${PROJECT_BINARY_DIR}/share/man)
    file(GLOB parts CONFIGURE_DEPENDS ${source}/*)
    string(TIMESTAMP date %Y-%m-%d UTC) # SOURCE_DATE_EPOCH overrides it
    set(awk ${ERGON_AWK} -v version=${PROJECT_VERSION} -v date=${date} -v source=${source}
        -v directory=${pages} -f ${source}/roff.awk)

    set(header ${PROJECT_SOURCE_DIR}/include/ergon/ergon.h)
    set(outputs ${pages}/man3/ergon.3)
    add_custom_command(OUTPUT ${pages}/man3/ergon.3 DEPENDS ${header} ${parts} VERBATIM
        COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}/man3
        COMMAND ${CMAKE_COMMAND} -E make_directory ${pages}/man3
        COMMAND ${awk} -f ${source}/library.awk ${header})

    if(NOT TARGET ergon_cli)
        set(command "")
    elseif(ERGON_MANUAL_COMMAND)
        set(command ${ERGON_MANUAL_COMMAND})
    elseif(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
        set(command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:ergon_cli>)
    else()
        set(command "")
        message(STATUS "Building without the command's man pages: in a cross-build they need "
                       "ERGON_MANUAL_COMMAND or CMAKE_CROSSCOMPILING_EMULATOR")
    endif()
    if(command)
        set(help ${PROJECT_BINARY_DIR}/help.txt)
        list(APPEND outputs ${pages}/man1/ergon.1)
        add_custom_command(OUTPUT ${pages}/man1/ergon.1 BYPRODUCTS ${help} DEPENDS ergon_cli ${parts} VERBATIM
            COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}/man1
            COMMAND ${CMAKE_COMMAND} -E make_directory ${pages}/man1
            COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${command}" -DOUTPUT=${help} -P ${source}/gather.cmake
            COMMAND ${awk} -f ${source}/commands.awk ${help})
    endif()

    add_custom_target(ergon_manual ALL DEPENDS ${outputs})
    # Whoever builds only some targets can still install them.
    install(DIRECTORY ${pages} DESTINATION share OPTIONAL)
endfunction()

ergon_manual()
