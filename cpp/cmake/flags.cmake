# The flags of each compiler: MSVC, or else GCC's, which Clang, AppleClang and clang-cl understand.
#
# library_flags  for the whole library
# exact_flags    for what thresholds rest on: they are the same on every CPU, so no multiply and
#                add is fused
# fused_flags    for the rest
# glue_flags     for the bindings
if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  # Its OpenMP refuses `omp simd`. An enclosing project's flags must not leave NaN undetected.
  set(library_flags /openmp- /fp:precise)
else()
  set(library_flags
    -fopenmp-simd
    # An enclosing project's flags must not leave the loops unvectorised, or NaN undetected.
    $<$<NOT:$<CONFIG:Debug,MinSizeRel>>:-O3> -fno-fast-math
    # Selects and square roots vectorise only when they may ignore errno and traps.
    -fno-math-errno -fno-trapping-math)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # It warns of each `omp simd` loop that it leaves scalar, such as a maximum of floats.
    list(APPEND library_flags -Wno-pass-failed)
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Lets position-independent code inline its own functions.
    list(APPEND library_flags -fno-semantic-interposition)
  endif()
  set(exact_flags -ffp-contract=off)
  set(fused_flags -ffp-contract=fast)

  if(MSVC)  # clang-cl takes these behind a prefix
    foreach(flags library_flags exact_flags fused_flags)
      string(REGEX REPLACE "(^|[;:])-" "\\1/clang:-" ${flags} "${${flags}}")
    endforeach()
  else()
    set(glue_flags -Wall -Wextra -O1)  # builds in half the time
    if(PROJECT_IS_TOP_LEVEL)
      list(PREPEND library_flags -Wall -Wextra)
    endif()
  endif()
endif()

if(MSVC)  # standard C++ in UTF-8, for the tests and bindings too
  add_compile_options(/permissive- /utf-8 /bigobj)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX)
endif()
