add_library(rocm_stand_in SHARED stand_in_sdk.c stand_in_counters.c stand_in_runtime.c stand_in_roctx.c)
target_include_directories(rocm_stand_in PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rocm_stand_in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(rocm_stand_in PROPERTIES OUTPUT_NAME rocprofiler-sdk SOVERSION 1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(roctracer_stand_in MODULE stand_in_roctx.c)
target_include_directories(roctracer_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(roctracer_stand_in PRIVATE STAND_IN_ROCTRACER)
set_target_properties(roctracer_stand_in PROPERTIES OUTPUT_NAME roctx64
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(rocm_drive rocm_drive.c)
target_link_libraries(rocm_drive PRIVATE ergon rocm_stand_in Threads::Threads)
set_target_properties(rocm_drive PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    INSTALL_RPATH "$ORIGIN:$ORIGIN/../../../${ERGON_LIBDIR}" BUILD_WITH_INSTALL_RPATH ON)
