# Stand-ins for the driver and CUPTI, in folders of their own so that a test can offer either.
add_library(cuda_stand_in SHARED stand_in_driver.c)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
target_link_libraries(cuda_stand_in PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(cuda_stand_in PUBLIC ${PROJECT_SOURCE_DIR}/src)

add_library(cupti_stand_in SHARED stand_in_activity.c stand_in_profiler.c)
set_target_properties(cupti_stand_in PROPERTIES OUTPUT_NAME cupti SOVERSION 13 C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cupti)
target_link_libraries(cupti_stand_in PRIVATE cuda_stand_in)

# As before CUDA 12.6.
add_library(cupti_12_stand_in SHARED stand_in_activity.c)
set_target_properties(cupti_12_stand_in PROPERTIES OUTPUT_NAME cupti SOVERSION 12 C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cupti-12)
target_compile_definitions(cupti_12_stand_in PRIVATE STAND_IN_TIMES_ONLY)
target_link_libraries(cupti_12_stand_in PRIVATE cuda_stand_in)

add_library(other_client MODULE other_client.c)
set_target_properties(other_client PROPERTIES C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(other_client PRIVATE cupti_stand_in cuda_stand_in)

# It finds the real driver, unless LD_LIBRARY_PATH leads to the stand-in.
add_executable(cuda_drive cuda_drive.c)
target_link_libraries(cuda_drive PRIVATE ergon cuda_stand_in)
set_target_properties(cuda_drive PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    INSTALL_RPATH "$ORIGIN/../../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)
