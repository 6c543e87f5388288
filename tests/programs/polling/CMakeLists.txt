# Without sanitizers: ergon does not stop a program that has LeakSanitizer.
foreach(name hazards timed_work)
    add_executable(${name} ${name}.c)
    target_compile_options(${name} PRIVATE -O2 -g -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
    target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()

add_executable(refuse_ptrace ../refuse_perf.c)
target_compile_definitions(refuse_ptrace PRIVATE REFUSED_CALL=SYS_ptrace)
add_executable(kill_at_ptrace ../refuse_perf.c)
target_compile_definitions(kill_at_ptrace PRIVATE REFUSED_CALL=SYS_ptrace REFUSAL=SECCOMP_RET_KILL_PROCESS)

add_library(yama_stand_in MODULE yama_stand_in.c)
target_compile_options(yama_stand_in PRIVATE -fno-sanitize=all)
target_link_options(yama_stand_in PRIVATE -fno-sanitize=all)
target_link_libraries(yama_stand_in PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(yama_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
