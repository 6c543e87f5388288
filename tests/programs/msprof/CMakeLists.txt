# The tests link to these under the names of CANN's libraries.
foreach(name stand_in stub)
    add_library(cann_${name} MODULE ${name}.c)
    target_compile_options(cann_${name} PRIVATE -Wno-missing-prototypes)
    target_link_libraries(cann_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(cann_${name} PROPERTIES
        C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
