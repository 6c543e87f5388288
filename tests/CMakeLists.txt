add_subdirectory(unit)
add_subdirectory(programs)
add_subdirectory(fuzz)

# Debian's PyTorch and pytest belong to the system's Python, which need not be the first on the PATH.
find_program(ERGON_PYTHON python3 HINTS /usr/bin REQUIRED)

# A pytest file is one test of CTest's. pytest prints each skip with its reason.
function(ergon_scenarios file)
    get_filename_component(name ${file} NAME_WE)
    add_test(NAME ${name} COMMAND ${ERGON_PYTHON} -m pytest -q ${file})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600
        ENVIRONMENT "ERGON_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endfunction()

file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*/test_*.py)
foreach(file ${scenarios})
    ergon_scenarios(${file})
endforeach()

add_subdirectory(arm64)
