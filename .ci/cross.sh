# Builds for Windows and macOS from Linux, and runs Windows programs under Wine. Every function
# carries on from what an earlier call left in build/ci.

windows=$PWD/build/ci/windows-system
export WINEPREFIX=$windows/wine WINEDEBUG=-all
# NumPy needs Microsoft's C library, which comes with Python. Wine's WMI would crash `platform`.
export WINEDLLOVERRIDES="ucrtbase=n,b;wbemprox="

install_zig() {
  pip install --quiet --group cross
  PATH=$(python -c 'import ziglang; print(*ziglang.__path__)'):$PATH
}

# Python cannot start under Wine if a standard stream is a plain file.
windows_python() { env -u PYTHONPATH wine "$windows/python/python.exe" "$@" < /dev/null 2>&1 | cat; }

install_windows() {
  micromamba create --yes --quiet --prefix "$windows/python" --platform win-64 \
    --channel conda-forge python=3.14
  wine winecfg -v win10
  # Modules written in Rust, which some tests use, need this function. Wine 8 lacks it.
  zig c++ -target x86_64-windows-gnu -O2 -g0 -shared -o "$windows/python/bcryptprimitives.dll" -x c++ - <<< '
    extern "C" unsigned char SystemFunction036(void*, unsigned long);
    extern "C" __declspec(dllexport) int ProcessPrng(void* bytes, unsigned long long count) {
      return SystemFunction036(bytes, count);
    }'
}

# Under Wine 8, CopyFile2 crashes, and asyncio misses a wake-up now and then, for which Zarr would
# wait for ever.
windows_pytest() {
  windows_python -c 'import _winapi; del _winapi.CopyFile2
import asyncio, sys, pytest
select = asyncio.IocpProactor.select
asyncio.IocpProactor.select = lambda self, wait: select(self, 0.05 if wait is None else wait)
sys.exit(pytest.main())' -p no:cacheprovider "$@"
}

test_windows_library() {
  # Wine's own processes start once, and not for each test.
  wineserver --persistent=30 && wineboot > /dev/null 2>&1 || true
  ctest --test-dir build/ci/windows --no-tests=error
}

# Also builds the C++ tests, in build/ci/windows.
build_windows_wheel() {
  rm -rf build/ci/windows-wheel
  _PYTHON_HOST_PLATFORM=win-amd64 CMAKE_ARGS="--toolchain $PWD/.ci/zig.cmake
    -DCMAKE_SYSTEM_NAME=Windows -DSPECTRALCUT_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
    -DPYBIND11_USE_CROSSCOMPILING=ON -DPYTHON_MODULE_EXTENSION=.cp314-win_amd64.pyd
    -DPython_INCLUDE_DIR=$windows/python/include -DPython_LIBRARY=$windows/python/libs/python314.lib" \
    pip wheel --no-deps --no-build-isolation --wheel-dir build/ci/windows-wheel . \
    -Cbuild-dir=build/ci/windows -Ccmake.python-hints=false -Cinstall.strip=false "$@"
}

# This system's pip reads markers as for Linux, so what only Windows needs is named here.
install_windows_requirements() {
  pip install --quiet --no-compile --target "$windows/python/Lib/site-packages" \
    --platform win_amd64 --only-binary :all: "$(echo build/ci/windows-wheel/*.whl)[test]" colorama tzdata
}

install_windows_wheel() {
  windows_python -m pip install --quiet --no-index --no-deps --force-reinstall \
    --no-warn-script-location build/ci/windows-wheel/*.whl
}

# libc++ is made as strict as Microsoft's library: no iterator is a pointer, and no header brings
# others along.
build_for_macos() {
  CXXFLAGS="-D_LIBCPP_ABI_USE_WRAP_ITER_IN_STD_ARRAY -D_LIBCPP_ABI_USE_WRAP_ITER_IN_STD_STRING_VIEW \
    -D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES" \
    cmake -S . -B build/ci/macos --log-level=WARNING --toolchain "$PWD/.ci/zig.cmake" \
    -DCMAKE_SYSTEM_NAME=Darwin -DSPECTRALCUT_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
  cmake --build build/ci/macos -- --quiet
}
