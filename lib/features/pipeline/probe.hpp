#pragma once

#include <deque>

#include "features/results/run_reader.hpp"

namespace mechgraph {

inline constexpr Index max_probe_bytes = Index{1} << 20;

/// A text as one run's model reads it, without the BOS that is put before it, and the dictionary's codes on it.
struct ProbedText {
  std::vector<TokenId> tokens;
  SparseCodes codes;
};

/// Encodes the text as each run has encoded its corpus, on the CPU, in as few passes of a model as fit. Needs no MPI.
std::vector<ProbedText> probe_runs(const std::deque<RunReader>& runs, const std::string& text,
                                   const MovedWeights& moved);

}  // namespace mechgraph
