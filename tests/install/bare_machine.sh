#!/usr/bin/env bash
# ./dev gets its environment with an empty home folder, and with no micromamba, mamba or conda on the PATH.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch"/{bin,home,clone}
cp -r "$root"/{dev,environment.yml,cmake} "$scratch/clone"
find /usr/bin/ -maxdepth 1 ! -type d ! -name '*mamba' ! -name conda -exec ln -s -t "$scratch/bin" {} +

bare() { env -u XDG_CACHE_HOME HOME="$scratch/home" PATH="$scratch/bin" "$scratch/clone/dev" exec "$@"; }
bare true 2>&1 | tee "$scratch/log"
grep -q 'with py-rattler' "$scratch/log"
echo '#include <parquet/file_reader.h>
#include <hdf5.h>
int main() { return H5open(); }' >"$scratch/check.cpp"
prefix=$scratch/clone/.env
bare x86_64-conda-linux-gnu-g++ -std=c++20 "$scratch/check.cpp" -I"$prefix/include" -L"$prefix/lib" \
  -Wl,-rpath,"$prefix/lib" -lhdf5 -o "$scratch/check"
OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 bare mpirun -n 1 "$scratch/check"
echo "bare machine: passed"
