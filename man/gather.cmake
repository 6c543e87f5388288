# Run with -P: gathers into OUTPUT the help of ergon, which the list COMMAND starts, and of each subcommand.

function(add_help)
    execute_process(COMMAND ${COMMAND} help ${ARGN} OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
    set(text "${text}${help}" PARENT_SCOPE)
endfunction()

add_help()
string(REGEX MATCH "Commands:.*Options:" names "${text}")
string(REGEX MATCHALL "\n  [a-z]+" names "${names}")
list(TRANSFORM names STRIP)
foreach(name ${names})
    add_help(${name})
endforeach()
file(WRITE ${OUTPUT} "${text}")
