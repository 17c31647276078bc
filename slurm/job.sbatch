#!/bin/bash -l
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --export=ALL
#
# job.sbatch SITE.sh COMMAND...: one mechgraph job. `mechgraph submit` gives sbatch the resources on its command line,
# and writes SITE.sh from the site file. It is a login shell, so that `module` exists.
mpirun="" mpi=pmix max_requeues=3
# shellcheck source=/dev/null
source "$1"
# Slurm's own count of restarts includes preemptions and failed nodes.
requeues=$(dirname "$1")/.requeues-$SLURM_JOB_ID
shift

# An element of a sweep's array takes its own share of the tasks.
[[ -n ${SLURM_ARRAY_TASK_ID:-} ]] && set -- "$@" --sweep.share "$SLURM_ARRAY_TASK_ID"
# All was fetched before submitting, and compute nodes may have no network.
export HF_HUB_OFFLINE=1
# Since Slurm 22.05, srun does not take this over from sbatch.
[[ -n ${SLURM_CPUS_PER_TASK:-} ]] && export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

# Slurm warns this shell before the time limit. The launcher passes the signal on, and the ranks save their progress.
warned=false
trap 'warned=true; kill -USR1 "$step"' USR1
if [[ -n $mpirun ]]; then
  "$mpirun" --bind-to none "$@" &
else
  srun --mpi="$mpi" --kill-on-bad-exit=1 "$@" &
fi
step=$!
# A trap ends `wait` early.
while kill -0 "$step" 2>/dev/null; do wait "$step"; done
wait "$step"
status=$?

# When the first rank exits with 75, the launcher kills the others, and may report that in its place.
if ((status == 75)) || { $warned && ((status > 128)); }; then
  $warned && echo >>"$requeues"
  if [[ ! -e $requeues ]] || (($(wc -l <"$requeues") <= max_requeues)); then
    scontrol requeue "${SLURM_ARRAY_TASK_ID:+${SLURM_ARRAY_JOB_ID}_}${SLURM_ARRAY_TASK_ID:-$SLURM_JOB_ID}"
    exit 75
  fi
  echo "not requeued again after $max_requeues times. Submit the same command to go on" >&2
  status=75
fi
rm -f "$requeues"
exit "$status"
