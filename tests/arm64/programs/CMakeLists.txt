# Built twice: for this machine, and for arm64 by ../cross.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(guest_init guest_init.c)

add_executable(known_work known_work.c)
target_link_libraries(known_work PRIVATE ergon)

# The whole command needs libraries that the cross build lacks.
set(doctor cli/doctor/counters.c cli/doctor/finding.c cli/doctor/machine.c node/sensors/sensor_file.c)
list(TRANSFORM doctor PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/../../../src/)
add_executable(doctor_counters doctor_counters.c ${doctor})
target_link_libraries(doctor_counters PRIVATE ergon_plan $<TARGET_NAME_IF_EXISTS:ergon_node>)

add_executable(multiplexed multiplexed.c)

add_executable(torch_loader torch_loader.c)
target_link_libraries(torch_loader PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(torch_loader ergon_hooks)

# The tests install these under the name libtorch_cpu.so.
set(changes_too_old getStepCallbacksUnlessEmpty=queryA getStepCallbacks=queryB)
set(changes_incomplete addGlobalCallback=renamedAdd)
set(changes_more_scopes SCOPE_COUNT=19)
set(changes_fewer_scopes SCOPE_COUNT=8)
set(changes_boxed BOXED_CALLBACKS)
set(changes_shifted LEADING_MEMBER)
set(changes_string_view NAME_TYPE=std::string_view)
set(variants current more_scopes too_old incomplete)
# QEMU cannot start the child in which the hook survives a misfit.
if(NOT CMAKE_CROSSCOMPILING)
    list(APPEND variants fewer_scopes boxed shifted string_view)
endif()
foreach(variant IN LISTS variants)
    add_library(torch_${variant} MODULE torch_stand_in.cpp torch_scenarios.cpp)
    target_link_libraries(torch_${variant} PRIVATE Threads::Threads)
    target_compile_definitions(torch_${variant} PRIVATE ${changes_${variant}})
    # The linter would read each source many times.
    if(NOT variant STREQUAL current)
        set_target_properties(torch_${variant} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
endforeach()
# Covers the hook's lookup in a library that has no GNU hash table.
target_link_options(torch_incomplete PRIVATE LINKER:--hash-style=sysv)
