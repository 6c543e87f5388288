add_subdirectory(programs)

# The whole folder is one test, so that its files share the cross build and the boot.
ergon_scenarios(${CMAKE_CURRENT_SOURCE_DIR})
# It takes longest, so it starts first.
set_tests_properties(arm64 PROPERTIES COST 100)
