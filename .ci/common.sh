# Shared by the scripts here, which run from the root of the checkout.
set -euo pipefail

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# Puts CMake, Ninja, Eigen and the linters from PyPI on the path.
install_tools() {
  python3.14 -m venv .venv
  export PATH=$PWD/.venv/bin:$PATH
  pip install --quiet --upgrade pip
  pip install --quiet --group tools
  CMAKE_PREFIX_PATH=$(python -c 'import site; print(site.getsitepackages()[0])')/cmeel.prefix
  export CMAKE_PREFIX_PATH CMAKE_GENERATOR=Ninja
  export CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) CTEST_PARALLEL_LEVEL=$(nproc) CTEST_OUTPUT_ON_FAILURE=1
}

# build_and_test SOURCE NAME [CMAKE OPTIONS], in build/ci/NAME
build_and_test() {
  local directory=build/ci/$2
  cmake -S "$1" -B "$directory" --log-level=WARNING "${@:3}"
  cmake --build "$directory" -- --quiet
  ctest --test-dir "$directory" --no-tests=error
}

# Installs build/ci/NAME, moves the result, and runs the examples against it. They are compiled for
# this CPU, unlike the library.
test_installed_package() {
  local prefix=$PWD/build/ci/$1-package
  rm -rf "$prefix"
  cmake --install "build/ci/$1" --prefix "$prefix-staged" > /dev/null
  mv "$prefix-staged" "$prefix"
  build_and_test cpp/examples "$1-examples" -Dspectralcut_ROOT="$prefix" \
    -DCMAKE_CXX_FLAGS="-march=native -Wall -Wextra -Werror"
}

# run_demo_from PYTHON PACKAGE installs it in a new environment outside the checkout, for the demo.
run_demo_from() (
  directory=$(mktemp -d)
  trap 'rm -rf "$directory"' EXIT
  cd "$directory"
  "$1" -m venv env
  env -u CMAKE_PREFIX_PATH env/bin/pip install --quiet "$2"
  env/bin/spectralcut demo
  ls env/lib/*/site-packages/spectralcut/{py.typed,_core.pyi}
)
