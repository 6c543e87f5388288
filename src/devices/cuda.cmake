# The CUDA backend is built against NVIDIA's headers, if there are any. No library of NVIDIA's is linked.
option(ERGON_CUDA "Build the CUDA backend if the headers of CUDA 13 and CUPTI are found" ON)

set(toolkits ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${toolkits} PATH_SUFFIXES include)
find_path(CUPTI_INCLUDE_DIR cupti_range_profiler.h HINTS ${toolkits}
    PATH_SUFFIXES include extras/CUPTI/include)
if(ERGON_CUDA AND CUDA_INCLUDE_DIR AND CUPTI_INCLUDE_DIR)
    file(STRINGS ${CUPTI_INCLUDE_DIR}/cupti_version.h cupti_13
        REGEX "define CUPTI_API_VERSION 13[0-9][0-9][0-9][0-9]")
endif()

if(cupti_13)
    # cupti_profiler_host.h includes C++'s <string>, and uses nothing of it.
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/cupti/string CONTENT "")
    add_library(cupti_headers INTERFACE)
    target_include_directories(cupti_headers SYSTEM INTERFACE
        ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/cupti)
    target_link_libraries(ergon_devices PRIVATE cupti_headers)
    set(left_out cuda_absent.c)
else()
    message(STATUS "Building without the CUDA backend, which needs the headers of CUDA 13 and CUPTI")
    file(GLOB left_out cuda*.c)
    list(FILTER left_out EXCLUDE REGEX "cuda_absent.c$")
endif()
set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
