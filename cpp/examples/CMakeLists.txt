# A stand-alone project. It uses an installed spectralcut, or with -DSPECTRALCUT_SOURCE=PATH builds one.
cmake_minimum_required(VERSION 3.21...4.0)
project(spectralcut_examples LANGUAGES CXX)
enable_testing()

if(SPECTRALCUT_SOURCE)
  include(FetchContent)
  FetchContent_Declare(spectralcut SOURCE_DIR ${SPECTRALCUT_SOURCE})
  FetchContent_MakeAvailable(spectralcut)
else()
  find_package(spectralcut 0.1 REQUIRED)
endif()

function(add_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE spectralcut::spectralcut ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_example(operations)
add_example(camera_loop)
find_package(Threads REQUIRED)
add_example(cancel Threads::Threads)

# These two are built where their libraries are found.
find_package(Eigen3 CONFIG QUIET)
if(Eigen3_FOUND)
  add_example(with_eigen Eigen3::Eigen)
endif()

find_path(OPENCV_INCLUDES opencv2/core.hpp PATH_SUFFIXES opencv4 opencv5)
find_library(OPENCV_CORE opencv_core)
if(OPENCV_INCLUDES AND OPENCV_CORE)
  add_example(with_opencv ${OPENCV_CORE})
  target_include_directories(with_opencv SYSTEM PRIVATE ${OPENCV_INCLUDES})
endif()
