#!/usr/bin/env bash
# run.sh BUILD_DIR [SECONDS [PARSER...]]: called by ./dev fuzz. Corpora, logs and findings stay in BUILD_DIR/fuzz.
set -euo pipefail
fuzzer=$1/bin/fuzzer folder=$1/fuzz seconds=${2:-60}
names=("${@:3}")
((${#names[@]} > 0)) || mapfile -t names < <("$fuzzer")
mkdir -p "$folder"

status=0
for name in "${names[@]}"; do
  log=$folder/$name.log
  # The default limit on memory is the 2 GiB that a batch of Arrow may take.
  if PARSER=$name "$fuzzer" "$folder/$name" -max_total_time="$seconds" -timeout=20 -print_funcs=0 -max_len=16384 \
    -rss_limit_mb=4096 -artifact_prefix="$folder/$name-" &>"$log"; then
    echo "$name: $(tail -n 1 "$log")"
  else
    echo "$name: FAILED, see $log"
    status=1
  fi
done
exit "$status"
