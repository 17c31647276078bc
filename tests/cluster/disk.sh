#!/usr/bin/env bash
# A disk that fills at each stage, under one rank and under two. With more room, the same command ends the run.

ip link set lo up
job=(run --config tiny.ini --collect.round-tokens 1)
mechgraph "${job[@]}" --out alone
total=$(du -sk alone | cut -f1)
collected=$(du -sk alone/activations | cut -f1)
graphs=$(du -k alone/graphs.h5 | cut -f1)

mkdir small
mount -t tmpfs none small
for ranks in 1 2; do
  for size in $((collected / 3)) $((collected * 2 / 3)) $((collected + graphs / 2)) $((collected + graphs + 40)); do
    mount -o "remount,size=${size}k" small
    status=0
    timeout 60 mpirun -n "$ranks" mechgraph "${job[@]}" --out small/run 2>error || status=$?
    cat error
    ((status == 1))
    grep 'cannot write .*No space left' error
  done
  mount -o "remount,size=$((2 * total))k" small
  mpirun -n $((3 - ranks)) mechgraph "${job[@]}" --out small/run
  cmp alone/maps/role.h5 small/run/maps/role.h5
  cmp alone/features.csv small/run/features.csv
  rm -r small/run
done
