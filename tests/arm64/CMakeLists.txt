add_subdirectory(programs)

# The whole folder is one test, so that its files share the cross build and the boot.
ergon_scenarios(${CMAKE_CURRENT_SOURCE_DIR})
# It takes longest, so it starts first.
set_tests_properties(arm64 PROPERTIES COST 100)

# Never built: it gives the linter its command.
add_executable(sampled_command EXCLUDE_FROM_ALL cross/sampled_command.c)
target_link_libraries(sampled_command PRIVATE ergon_stacks)
