#!/usr/bin/env bash
# Builds only the mathematics against PyTorch's wheel, runs its tests on the GPU, and times collection, generation,
# a step of training, the edge engine and a trace.
# It needs no network: only CMake, a C++20 compiler, a Python that has torch (PYTHON names another than
# python3), and the folder .env-core, which `./dev core-kit` makes on a machine that has the network.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-python3} kit=$root/.env-core build=$root/build/core

if [[ ! -d $kit/googletest ]]; then
  echo "$kit is missing. Make it with ./dev core-kit, and copy it here" >&2
  exit 2
fi
torch=$("$python" -c 'import torch; print(torch.__path__[0])')
cmake -S "$root" -B "$build" --log-level=WARNING -DMECHGRAPH_CORE_ONLY=ON -DMECHGRAPH_CORE_KIT="$kit" \
  -DCMAKE_PREFIX_PATH="$torch"
cmake --build "$build" --parallel "$(nproc)" --target all bench_core
"$build/bin/core_test" --gtest_brief=1
"$build/bin/stand_in_checks_test" --gtest_brief=1
"$python" "$root/tests/bench/bench_core.py" "$build/bin"
