# The tests compile the tours themselves, with each compiler, as a user would.
add_library(touch SHARED touch.c)
set_target_properties(touch PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# For clang-tidy, which needs to know their flags.
add_library(bindings_in_c OBJECT EXCLUDE_FROM_ALL scopes.c every_call.c)
target_link_libraries(bindings_in_c PRIVATE ergon::ergon)
