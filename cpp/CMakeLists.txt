include(cmake/flags.cmake)
include(cmake/eigen.cmake)

# The layout is the list of sources.
file(GLOB_RECURSE exact_sources CONFIGURE_DEPENDS src/*.cpp)
# These may fuse a multiply and an add. Moving code into or out of them changes labels.
file(GLOB_RECURSE fused_sources CONFIGURE_DEPENDS
  src/engines/cluster/*.cpp src/engines/regions/*.cpp src/engines/segment/*.cpp src/*_fused.cpp)
list(REMOVE_ITEM exact_sources ${fused_sources})

add_library(spectralcut_fused OBJECT ${fused_sources})
add_library(spectralcut ${exact_sources} $<TARGET_OBJECTS:spectralcut_fused>)
add_library(spectralcut::spectralcut ALIAS spectralcut)
target_compile_features(spectralcut PUBLIC cxx_std_17)
configure_file(cmake/version.hpp.in include/spectralcut/version.hpp @ONLY)
target_include_directories(spectralcut
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>
  PRIVATE src)
if(NOT SPECTRALCUT_EXTENSIONS)
  target_compile_definitions(spectralcut PUBLIC $<BUILD_INTERFACE:SPECTRALCUT_NO_EXTENSIONS>)
endif()
set_target_properties(spectralcut PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  WINDOWS_EXPORT_ALL_SYMBOLS ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

target_compile_options(spectralcut PRIVATE ${library_flags} ${exact_flags})
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Parsing these takes a third of the time of a typical source file.
  target_precompile_headers(spectralcut PRIVATE <algorithm> <array> <chrono> <cmath> <filesystem>
    <functional> <memory> <mutex> <numeric> <optional> <sstream> <variant> <vector>)
endif()

target_link_libraries(spectralcut PRIVATE $<BUILD_INTERFACE:${eigen}>)
# Under its own name, this copy of Eigen is never merged by the linker with a user's, which may
# have been compiled for another vector width and alignment.
target_compile_definitions(spectralcut PRIVATE
  Eigen=SpectralcutEigen EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)

find_package(Threads REQUIRED)
target_link_libraries(spectralcut PRIVATE Threads::Threads)

set(uses_openmp OFF)
if(SPECTRALCUT_OPENMP AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  find_package(OpenMP COMPONENTS CXX)
  set(uses_openmp ${OpenMP_CXX_FOUND})
endif()
if(uses_openmp)
  target_link_libraries(spectralcut PRIVATE OpenMP::OpenMP_CXX)
  # GCC 12 has this function but reports an older _OPENMP.
  include(CheckCXXSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES OpenMP::OpenMP_CXX)
  check_cxx_symbol_exists(omp_pause_resource_all omp.h SPECTRALCUT_HAS_OMP_PAUSE)
  if(SPECTRALCUT_HAS_OMP_PAUSE AND UNIX)
    target_compile_definitions(spectralcut PRIVATE SPECTRALCUT_HAS_OMP_PAUSE)
  endif()
endif()

# A precompiled header is valid for one set of flags, so the fused sources need their own target.
# It is compiled like the library, and then `fused_flags` take precedence because they come last.
foreach(name COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES
    PRECOMPILE_HEADERS)
  set_property(TARGET spectralcut_fused PROPERTY ${name} "$<TARGET_PROPERTY:spectralcut,${name}>")
endforeach()
set_property(TARGET spectralcut_fused PROPERTY POSITION_INDEPENDENT_CODE ON)
target_link_libraries(spectralcut_fused PRIVATE ${eigen})  # which makes its headers system headers
target_compile_options(spectralcut_fused PRIVATE ${fused_flags})

if(SPECTRALCUT_INSTALL)
  include(cmake/install.cmake)
endif()

if(SPECTRALCUT_PYTHON)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE spectralcut)
  target_compile_options(_core PRIVATE ${glue_flags})
  if(MINGW AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    target_compile_definitions(_core PRIVATE MS_WIN64)  # Python's headers tell only under MSVC
  endif()
  # Most of a binding file's time goes into pybind11's headers. Linters need a command for each file.
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
  endif()
  install(TARGETS _core DESTINATION spectralcut)
endif()

if(SPECTRALCUT_TESTS)
  add_subdirectory(tests)
endif()

if(SPECTRALCUT_BENCH)
  add_executable(spectralcut_bench ../bench/native/main.cpp)
  target_link_libraries(spectralcut_bench PRIVATE spectralcut)
  find_package(OpenCV 5 QUIET COMPONENTS geometry imgproc)
  if(OpenCV_FOUND)
    add_executable(spectralcut_bench_opencv EXCLUDE_FROM_ALL ../bench/native/opencv.cpp)
    target_link_libraries(spectralcut_bench_opencv PRIVATE spectralcut ${OpenCV_LIBS})
  endif()
  add_library(object_model MODULE EXCLUDE_FROM_ALL ../bench/object_model/native.cpp)
  target_link_libraries(object_model PRIVATE spectralcut)
  target_include_directories(object_model PRIVATE src)
endif()
