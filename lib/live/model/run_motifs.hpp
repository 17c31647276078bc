#pragma once

#include "features/motifs/predictor.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// A run's motifs, with the tokenizer that they need in place of the model.
struct RunMotifs {
  /// Refuses a run without motifs. It needs the model's files only for a run that has not stored the tokenizer.
  RunMotifs(const RunReader& run, const MovedWeights& moved);
  RunMotifs(const RunMotifs&) = delete;
  RunMotifs& operator=(const RunMotifs&) = delete;

  RunSettings settings;
  StoredTokenizer stored;
  Tokenizer tokenizer;
  DocumentTokenizer tokenize;
  MotifPredictor predictor;
};

}  // namespace mechgraph
