#!/usr/bin/env bash
# run.sh PROGRAM [slurm|hosts|disk]...: the tests that need root. Each has a scratch folder with a tiny model, and its own
# namespaces for network, mounts and processes, so that it reaches nothing else and leaves nothing running.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
program=$(realpath "$1")
shift
(($# > 0)) || set -- slurm hosts disk
if ((EUID != 0)); then
  echo "These tests need root" >&2
  exit 1
fi
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

for name in "$@"; do
  scratch=$(mktemp -d)
  cd "$scratch"
  mkdir sae bin
  ln -s "$program" bin/mechgraph
  cp -r "$here/../fixtures/tiny-gpt2" model
  cp "$here/../fixtures/tiny-sae/sae_weights.safetensors" sae/
  cp "$here/../fixtures/tiny-sae/topk.json" sae/cfg.json
  # The dictionary is random, so it would fail the health check.
  printf '%s\n' 'threads = 1' '[model]' 'name = model' '[sae]' 'name = sae' 'check = false' '[corpus]' \
    'synthetic = mixed' '[family]' 'resamples = 2' >tiny.ini
  if ! PATH=$scratch/bin:$PATH timeout --signal=KILL 900 unshare --net --mount --uts --pid --fork --kill-child --mount-proc \
    bash -euxo pipefail "$here/$name.sh" >log 2>&1; then
    tail -n 40 ./*/slurm/*.log log >&2 || true
    echo "cluster/$name: failed; its files are in $scratch" >&2
    exit 1
  fi
  cd /
  rm -rf "$scratch"
  echo "cluster/$name: passed"
done
