# What `cmake --install` puts under the prefix. Nothing in it names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS ergon ergon_static EXPORT ergon DESTINATION ${ERGON_LIBDIR})
install(DIRECTORY include/ergon DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/ergon)
if(ERGON_BUILD_CLI)
    # For libraries from conda or an environment module, which the loader would not find.
    set_target_properties(ergon_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ergon_cli RUNTIME DESTINATION bin)
endif()

install(EXPORT ergon NAMESPACE ergon:: FILE ergonConfig.cmake DESTINATION ${ERGON_LIBDIR}/cmake/ergon)
write_basic_package_version_file(ergonConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ergonConfigVersion.cmake DESTINATION ${ERGON_LIBDIR}/cmake/ergon)

file(RELATIVE_PATH ERGON_PKGCONFIG_TO_PREFIX /prefix/${ERGON_LIBDIR}/pkgconfig /prefix)
string(REGEX REPLACE "/$" "" ERGON_PKGCONFIG_TO_PREFIX ${ERGON_PKGCONFIG_TO_PREFIX})
configure_file(cmake/ergon.pc.in ergon.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ergon.pc DESTINATION ${ERGON_LIBDIR}/pkgconfig)
