# The Python package is built by pip and the crate by Cargo. The C++ header is installed with the C one.

if(ERGON_INSTALL)
    install(FILES fortran/ergon.f90 DESTINATION include/ergon)
endif()

if(ERGON_BUILD_EXAMPLES)
    add_executable(primes c/primes.c)
    target_link_libraries(primes PRIVATE ergon::ergon)
    set_target_properties(primes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

# The extension as pip would build it, for the benchmark and for clang-tidy. The package is left in python/.
if(ERGON_BUILD_BENCH AND NOT CMAKE_CROSSCOMPILING)
    find_program(ERGON_PYTHON python3 HINTS /usr/bin)
    set(Python3_EXECUTABLE ${ERGON_PYTHON})
    find_package(Python3 3.9 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(Python3_FOUND)
    set(package ${CMAKE_CURRENT_BINARY_DIR}/python/ergon)
    Python3_add_library(ergon_python MODULE WITH_SOABI python/src/ergon/_core.c)
    target_link_libraries(ergon_python PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(ergon_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
    file(MAKE_DIRECTORY ${package})
    file(GLOB modules CONFIGURE_DEPENDS python/src/ergon/*.py)
    foreach(module ${modules})
        configure_file(${module} ${package} COPYONLY)
    endforeach()
endif()
