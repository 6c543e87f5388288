# Compiler flags and the layout of the build tree. They apply to this directory and below, never to a parent.

if(NOT ERGON_IS_SUBPROJECT)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
elseif(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    # A parent with no build type still gets a fast recorder.
    add_compile_options($<$<CONFIG:>:-O2>)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD OFF)

# The build tree has the shape of an installed one, so that ergon finds its libraries the same way in both.
set(ERGON_LIBDIR lib CACHE STRING "Where libraries are installed, relative to the prefix")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT (ERGON_IS_SUBPROJECT AND ERGON_RECORDER_ONLY AND CMAKE_LIBRARY_OUTPUT_DIRECTORY))
    set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${ERGON_LIBDIR})
endif()

add_compile_definitions(_GNU_SOURCE ERGON_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wvla -ffunction-sections -fdata-sections
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    "$<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>")
add_link_options(LINKER:--gc-sections)

if(ERGON_WERROR)
    add_compile_options(-Werror)
elseif(ERGON_IS_SUBPROJECT)
    # The parent's choice of warnings, and its -Werror, are for its own code.
    add_compile_options(-w)
endif()
if(ERGON_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)

# On AArch64, atomics are calls into libgcc. musl-gcc borrows glibc's libgcc, where they need glibc.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    include(CheckCSourceCompiles)
    check_c_source_compiles("int n; int main(void) { return __atomic_fetch_add(&n, 1, __ATOMIC_SEQ_CST); }"
        ERGON_ATOMICS_LINK)
    if(NOT ERGON_ATOMICS_LINK)
        add_compile_options(-mno-outline-atomics)
    endif()
endif()

# One layer of the architecture: a static library that includes by folder, as in "base/log.h".
function(ergon_layer name)
    add_library(${name} STATIC ${ARGN})
    target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
endfunction()

# For code that libergon links. It may end up in a program that binds lazily, which would run the dynamic
# linker inside a span. And the symbols of libergon.a cannot be made local before its code is generated.
function(ergon_in_recorder)
    foreach(target ${ARGN})
        target_compile_options(${target} PRIVATE -fno-plt -fno-lto)
        set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    endforeach()
endfunction()
