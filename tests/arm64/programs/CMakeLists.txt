# Built twice: for this machine, and for arm64 by ../cross.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(guest_init guest_init.c)

add_executable(known_work known_work.c)
target_link_libraries(known_work PRIVATE ergon)

# The whole command needs libraries that the cross build lacks.
set(doctor cli/doctor/counters.c cli/doctor/finding.c cli/doctor/machine.c node/sensor_file.c)
list(TRANSFORM doctor PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/../../../src/)
add_executable(doctor_counters doctor_counters.c ${doctor})
target_link_libraries(doctor_counters PRIVATE ergon_events $<TARGET_NAME_IF_EXISTS:ergon_node>)

add_executable(multiplexed multiplexed.c)

add_executable(torch_loader torch_loader.c)
target_link_libraries(torch_loader PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(torch_loader ergon_hooks)

# The tests install these under the name libtorch_cpu.so.
foreach(variant IN ITEMS current too_old incomplete)
    add_library(torch_${variant} MODULE torch_stand_in.cpp torch_scenarios.cpp)
    target_link_libraries(torch_${variant} PRIVATE Threads::Threads)
endforeach()
target_compile_definitions(torch_too_old PRIVATE getStepCallbacksUnlessEmpty=queryA getStepCallbacks=queryB)
target_compile_definitions(torch_incomplete PRIVATE addGlobalCallback=renamedAdd)
# Covers the hook's lookup in a library that has no GNU hash table.
target_link_options(torch_incomplete PRIVATE LINKER:--hash-style=sysv)
