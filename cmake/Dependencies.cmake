# Finds what the build needs, and names all that is missing at once.

# musl-gcc and its like search only the libc's own headers. This lends them the kernel's, and no more.
function(ergon_find_kernel_headers)
    include(CheckIncludeFile)
    set(CMAKE_REQUIRED_QUIET ON)
    check_include_file(linux/perf_event.h ERGON_HAS_KERNEL_HEADERS)
    if(ERGON_HAS_KERNEL_HEADERS)
        return()
    endif()
    set(machine ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
    set(places /usr/${machine}/include /usr/include/${machine})
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
        list(APPEND places /usr/include)
    endif()
    set(lent ${PROJECT_BINARY_DIR}/kernel-headers)
    file(MAKE_DIRECTORY ${lent})
    foreach(header linux/types.h asm/types.h asm-generic/types.h)
        get_filename_component(folder ${header} DIRECTORY)
        find_path(ERGON_HEADERS_${folder} ${header} PATHS ${places} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
        if(NOT ERGON_HEADERS_${folder})
            unset(ERGON_HAS_KERNEL_HEADERS CACHE)
            message(FATAL_ERROR "ergon needs the Linux kernel's headers, and cannot find ${header}. They are in "
                                "linux-libc-dev (Debian), linux-headers (Alpine) or kernel-headers (Fedora).")
        endif()
        file(CREATE_LINK ${ERGON_HEADERS_${folder}}/${folder} ${lent}/${folder} SYMBOLIC)
    endforeach()
    include_directories(SYSTEM ${lent})
endfunction()

ergon_find_kernel_headers()

if(NOT ERGON_BUILD_CLI)
    return()
endif()

set(missing "")

# Sets NAME_INCLUDE_DIR and NAME_LIBRARY.
macro(ergon_need name header library debian conda)
    find_path(${name}_INCLUDE_DIR ${header})
    find_library(${name}_LIBRARY ${library})
    if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
        string(APPEND missing "  ${header} and lib${library}: ${debian} in Debian, ${conda} in conda-forge\n")
    endif()
endmacro()

ergon_need(JANSSON jansson.h jansson libjansson-dev jansson)
ergon_need(YAML yaml.h yaml libyaml-dev yaml)
ergon_need(ICU unicode/ucsdet.h icui18n libicu-dev icu)
ergon_need(DW elfutils/libdw.h dw libdw-dev elfutils)
ergon_need(ELF gelf.h elf libelf-dev elfutils)
ergon_need(SQLITE sqlite3.h sqlite3 libsqlite3-dev libsqlite)
ergon_need(ZSTD zstd.h zstd libzstd-dev zstd)
ergon_need(ZLIB zlib.h z zlib1g-dev zlib)

if(missing)
    message(FATAL_ERROR "The ergon command needs libraries that are missing:\n${missing}"
                        "'make deps' installs Debian's. Without root, environment.yml has conda-forge's: see "
                        "docs/install.md. -DERGON_RECORDER_ONLY=ON builds libergon alone, which needs none.")
endif()
