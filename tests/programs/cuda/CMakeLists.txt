# Stand-ins for the driver and CUPTI, in folders of their own so that a test can offer either.
add_library(cuda_stand_in SHARED stand_in_driver.c)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
target_link_libraries(cuda_stand_in PUBLIC cupti_headers Threads::Threads ${CMAKE_DL_LIBS})

add_library(cupti_stand_in SHARED stand_in_activity.c stand_in_profiler.c)
set_target_properties(cupti_stand_in PROPERTIES OUTPUT_NAME cupti SOVERSION 13 C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cupti)
target_link_libraries(cupti_stand_in PRIVATE cuda_stand_in)

# It finds the real driver, unless LD_LIBRARY_PATH leads to the stand-in.
add_executable(cuda_drive cuda_drive.c)
target_link_libraries(cuda_drive PRIVATE ergon cuda_stand_in)
set_target_properties(cuda_drive PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    INSTALL_RPATH "$ORIGIN/../../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)
