# Builds and tests what a release consists of. It publishes nothing: the files are the run's artifacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # pyproject.toml says how each wheel is built and tested.
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: pypa/cibuildwheel@v4.4.0
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist/*.tar.gz

  # The C++ tests, and the examples against the installed library. CMake fetches Eigen.
  library:
    name: library (${{ matrix.compiler }})
    strategy:
      fail-fast: false
      matrix:
        include:
          - { compiler: MSVC, os: windows-latest, options: "" }
          - { compiler: clang-cl, os: windows-latest, options: -T ClangCL }
          - { compiler: AppleClang, os: macos-latest, options: "" }
    runs-on: ${{ matrix.os }}
    env:
      CMAKE_BUILD_PARALLEL_LEVEL: 4
      CMAKE_PREFIX_PATH: ${{ github.workspace }}/build/installed
      CTEST_OUTPUT_ON_FAILURE: 1
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Library
        run: |
          cmake -S . -B build/library -DSPECTRALCUT_TESTS=ON ${{ matrix.options }}
          cmake --build build/library --config Release
          ctest --test-dir build/library --build-config Release --no-tests=error
          cmake --install build/library --config Release --prefix build/installed
      - name: Examples
        run: |
          cmake -S cpp/examples -B build/examples ${{ matrix.options }}
          cmake --build build/examples --config Release
          ctest --test-dir build/examples --build-config Release --no-tests=error
