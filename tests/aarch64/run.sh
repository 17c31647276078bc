#!/usr/bin/env bash
# run.sh [FILTER]: builds the engine against PyTorch's wheel for Arm, and runs its quicker tests, or these, in QEMU. The other
# libraries are compiled against the usual environment's headers, but not linked.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=$root/.env-aarch64 build=$root/build/aarch64 triple=aarch64-conda-linux-gnu
cross=(-G Ninja --log-level=ERROR -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
  "-DCMAKE_C_COMPILER=$tools/bin/$triple-gcc" "-DCMAKE_CXX_COMPILER=$tools/bin/$triple-g++")

uv pip install --quiet --system-certs --no-deps --python "$CONDA_PREFIX/bin/python" \
  --python-platform aarch64-manylinux_2_28 --target "$build/wheel" torch==2.10.0
micromamba create --quiet --yes --no-deps --platform linux-aarch64 --channel conda-forge --prefix "$build/zlib" libzlib
cmake -S "$root" -B "$build/core" "${cross[@]}" -DMECHGRAPH_CORE_ONLY=ON -DMECHGRAPH_CORE_KIT="$root/.env-core" \
  -DCMAKE_PREFIX_PATH="$build/wheel/torch" -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined
cmake --build "$build/core" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target core_test
runtime=$(dirname "$("$tools/bin/$triple-g++" -print-file-name=libstdc++.so)")
"$tools/bin/qemu-execve-aarch64" -L "$tools/$triple/sysroot" -E LD_LIBRARY_PATH="$runtime:$build/zlib/lib" \
  "$build/core/bin/core_test" --gtest_brief=1 --gtest_filter="${1:-Int16.*:InstructionSet.*:RoundingError.*:Taps.*:Backward.*:Cache.*:DeltaRule.*:ForwardPass.*}"

cmake -S "$root" -B "$build/all" "${cross[@]}" -DBUILD_TESTING=OFF -DCMAKE_PREFIX_PATH="$CONDA_PREFIX" \
  -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DMECHGRAPH_COLD_OPTIMIZATION=-O0
cmake --build "$build/all" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target lib/all commands
echo "aarch64: passed"
