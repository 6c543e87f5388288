# Programs and libraries that each hold a copy of libergon, static or shared.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

foreach(name static_a static_b shared)
    add_library(chain_${name} SHARED chain.c)
    target_compile_definitions(chain_${name} PRIVATE UNIT="${name}")
    target_link_libraries(chain_${name} PRIVATE $<IF:$<STREQUAL:${name},shared>,ergon::ergon,ergon::static>)
endforeach()

foreach(kind static ergon)
    add_executable(chain_main_${kind} chain_main.c chain.c)
    target_compile_definitions(chain_main_${kind} PRIVATE UNIT="main")
    target_link_libraries(chain_main_${kind} PRIVATE ergon::${kind})
    set_target_properties(chain_main_${kind} PROPERTIES ENABLE_EXPORTS ON)
endforeach()

add_executable(in_turn in_turn.c)

add_executable(awkward awkward.c)
target_link_libraries(awkward PRIVATE ergon::static)
add_executable(awkward_with_library awkward.c)
target_compile_definitions(awkward_with_library PRIVATE WITH_LIBRARY)
target_link_libraries(awkward_with_library PRIVATE ergon::static chain_shared)

add_executable(drive_static ../drive.c)
target_link_libraries(drive_static PRIVATE ergon::static)
target_link_options(drive_static PRIVATE LINKER:-z,now)
