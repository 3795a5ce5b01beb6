# The package that find_package(spectralcut) reads. It holds no absolute path, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/spectralcut)

install(TARGETS spectralcut EXPORT spectralcut-targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/spectralcut ${CMAKE_CURRENT_BINARY_DIR}/include/spectralcut TYPE INCLUDE)
install(FILES ../LICENSE ../NOTICE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/spectralcut)
install(EXPORT spectralcut-targets NAMESPACE spectralcut:: DESTINATION ${package_dir})

configure_file(cmake/spectralcut-config.cmake.in spectralcut-config.cmake @ONLY)
write_basic_package_version_file(spectralcut-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${CMAKE_CURRENT_BINARY_DIR}/spectralcut-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/spectralcut-config-version.cmake
  DESTINATION ${package_dir})
