#!/usr/bin/env bash
# check.sh PREFIX MPIRUN: an installed mechgraph runs the main job and the report on real GPT-2, on its own libraries.
set -euo pipefail
prefix=$(realpath "$1") mpirun=$2
export PATH=$prefix/bin:/usr/bin:/bin
unset CONDA_PREFIX
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

if ldd "$prefix/bin/mechgraph" | grep ' => ' | grep -vF -e "=> $prefix/" -e '=> /lib' -e '=> /usr/lib'; then
  echo "these libraries are not the installation's" >&2
  exit 1
fi
mechgraph --version
mechgraph train --sae.hook blocks.1.hook_resid_pre --corpus.synthetic python --corpus.max-tokens 8000 \
  --train.latents 256 --out dictionary
"$mpirun" --allow-run-as-root --oversubscribe -n 2 mechgraph run --sae.name dictionary --corpus.synthetic python \
  --corpus.max-tokens 8000 --out run
rm -r run/report
mechgraph report run
mechgraph report "$prefix"/share/mechgraph/examples/circuits/ioi/*.txt --out circuits
grep -q '"ranks": 2' run/summary.json
for file in run/report/index.html circuits/index.html "$prefix/share/bash-completion/completions/mechgraph"; do
  test -s "$file"
done
echo "install: passed"
