#!/usr/bin/env bash
# lint.sh lint|format BUILD_DIR [FILES]: called by ./dev, inside the environment. FILES narrows clang-tidy.
set -euo pipefail
mode=$1 build_dir=$2
shift 2
cd "$(dirname "${BASH_SOURCE[0]}")/.."

mapfile -t cpp < <(find apps lib tests -name '*.cpp' -o -name '*.hpp' | sort)
if [[ $mode == format ]]; then
  clang-format -i "${cpp[@]}"
  ruff format --quiet cmake examples python tests
  biome check --write
  exit
fi

clang-format --dry-run --Werror "${cpp[@]}"
# All code is in one namespace, and the linker merges the members of two types of one name without a word.
twice=$(grep -rhoP '^(struct|class) \K\w+(?=.*\{)' --include='*.hpp' apps lib tests | sort | uniq -d)
if [[ -n $twice ]]; then
  echo "two headers define: $twice" >&2
  exit 1
fi
shellcheck dev .ci/run cmake/*.sh examples/*.sh slurm/job.sbatch apps/mechgraph/completion.bash tests/*/*.sh
ruff check --quiet cmake examples python tests
ruff format --quiet --check cmake examples python tests
mypy
biome ci --error-on-warnings

# The units that the build compiles, or those of them that include one of FILES.
mapfile -t units < <(sed -n 's/^ *"file": "\(.*\)",$/\1/p' "$build_dir/compile_commands.json")
if (($# > 0)); then
  mapfile -t units < <(
    grep -lF -f <(realpath "$@") "${units[@]}" || true
    printf '%s\n' "${units[@]}" | grep -xF -f <(realpath "$@")
  )
fi

printf '%s\n' "${units[@]}" | xargs -P "$(nproc)" -n 1 clang-tidy --quiet --config-file=.clang-tidy -p "$build_dir" 2>&1 |
  { grep -v 'warnings\? generated\.$' || true; }
echo "lint: clean (${#units[@]} units through clang-tidy)"
