cmake_minimum_required(VERSION 3.21...4.0)
file(READ python/spectralcut/_version.py version_source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/spectralcut/_version.py)
string(REGEX MATCH "[0-9]+[.][0-9]+[.][0-9]+" version "${version_source}")
project(spectralcut VERSION ${version} LANGUAGES CXX)

# macOS and Windows come with no OpenMP runtime, and one of ours could clash with another library's.
if(APPLE OR WIN32)
  set(system_has_openmp OFF)
else()
  set(system_has_openmp ON)
endif()

option(SPECTRALCUT_OPENMP "Use OpenMP, if found, in place of standard threads" ${system_has_openmp})
option(SPECTRALCUT_EXTENSIONS "Use the compiler's extensions to C++17, for speed" ON)
option(SPECTRALCUT_PYTHON "Build the Python extension" OFF)
option(SPECTRALCUT_TESTS "Build the C++ tests" OFF)
option(SPECTRALCUT_BENCH "Build the C++ benchmark" OFF)
option(SPECTRALCUT_INSTALL "Install the C++ library and its headers" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(SPECTRALCUT_TESTS)
  enable_testing()
endif()

add_subdirectory(cpp)
