# Defines the target `libtorch` if a usable one is installed, or is under CMAKE_PREFIX_PATH.
# It avoids find_package(Torch), which stops the whole configuration when one of its many imports is missing.

find_path(LIBTORCH_INCLUDE_DIR torch/csrc/jit/mobile/import.h)
find_library(LIBTORCH_CPU torch_cpu)
find_library(LIBTORCH_C10 c10)
if(NOT (LIBTORCH_INCLUDE_DIR AND LIBTORCH_CPU AND LIBTORCH_C10))
    return()
endif()

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
    return()
endif()
enable_language(CXX)
if(NOT cxx_std_17 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
    return()
endif()

# This fails for another architecture or std::string ABI, and without the headers of libtorch's logger.
include(CheckCXXSourceCompiles)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_REQUIRED_INCLUDES ${LIBTORCH_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${LIBTORCH_CPU} ${LIBTORCH_C10})
check_cxx_source_compiles([[
    #include <c10/util/Logging.h>
    #include <filesystem>
    int main() { return c10::Error(std::filesystem::current_path().string(), "").what()[0]; }
]] LIBTORCH_LINKS)
cmake_pop_check_state()
if(NOT LIBTORCH_LINKS)
    # Try again next time, when what is missing may have been installed.
    unset(LIBTORCH_LINKS CACHE)
    return()
endif()

add_library(libtorch INTERFACE IMPORTED)
target_include_directories(libtorch INTERFACE ${LIBTORCH_INCLUDE_DIR})
target_link_libraries(libtorch INTERFACE ${LIBTORCH_CPU} ${LIBTORCH_C10})
