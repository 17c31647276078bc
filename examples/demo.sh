#!/usr/bin/env bash
# What `./dev demo` runs in the repository's root, once it has the program and the text. Options go to train and run.
set -euo pipefail

# step WORDS COMMAND...: says what comes, and shows the command that does it.
step() {
  printf '\n# %s\n$ mechgraph' "$1"
  shift
  for word in "$@"; do
    if [[ $word =~ ^[[:alnum:]./=_-]+$ ]]; then printf ' %s' "$word"; else printf ' "%s"' "$word"; fi
  done
  echo
  mechgraph "$@"
}

step "Train a dictionary, which splits the activations of GPT-2's layer 6 into features" \
  train --config configs/demo-dictionary.ini "$@"
step "Find each feature's motif, a short rule for where it fires, and group the features into families" \
  run --config configs/demo.ini "$@"
step "Features for a month. A name is a motif in short, and ≈ marks a token with those like it" \
  search runs/demo --about March --top 3
step "Features for an acid" search runs/demo --about acid --top 3
step "Features that make GPT-2 say a word" search runs/demo --promotes " infantry" --top 2
feature=$(mechgraph search runs/demo --promotes " infantry" --top 1 --json |
  python -c 'import json, sys; print(json.load(sys.stdin)["features"][0]["feature"])')
step "Turn the first of them up while GPT-2 writes. The control is a random direction of the same length" \
  steer runs/demo "She opened the door and" --feature "$feature" --strength 1.5 --temperature 0 --tokens 18 --quiet
printf '\n# Open the report in a browser\nruns/demo/report/index.html\n'
