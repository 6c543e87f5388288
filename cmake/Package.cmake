# `cpack` in the build directory makes one .deb of all that `cmake --install` installs.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ergon developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler for time, counters and energy per unit of work")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "ergon reports what each operator, work packet, GPU kernel or named region\nof a program cost.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()

# dpkg-shlibdeps finds what is linked, but not what is loaded with dlopen.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(ICU_INCLUDE_DIR)
    file(STRINGS ${ICU_INCLUDE_DIR}/unicode/uvernum.h icu REGEX "^#define U_ICU_VERSION_MAJOR_NUM ")
    string(REGEX REPLACE ".* " libicu CPACK_DEBIAN_PACKAGE_DEPENDS "${icu}")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpfm4, libpcre2-8-0, libstdc++6, libc++abi1")

# For packages that link libergon, and so that the loader's cache learns of it.
set(control ${PROJECT_BINARY_DIR}/debian)
get_target_property(soversion ergon SOVERSION)
file(CONFIGURE OUTPUT ${control}/shlibs CONTENT "libergon ${soversion} ergon (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
