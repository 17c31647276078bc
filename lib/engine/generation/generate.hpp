#pragma once

#include <set>

#include "engine/generation/whole_model.hpp"

namespace mechgraph {

struct Decoding {
  /// The most new tokens of a sequence.
  Index tokens = 0;
  /// At 0, the likeliest token is taken.
  double temperature = 1;
  /// Only ids below this are written, since some models pad their vocabulary.
  Index vocabulary = 0;
  /// A sequence stops after one of these.
  std::set<TokenId> ends;
};

/// The taps of one step, which reads these `tokens` of each sequence after as many others as `earlier` says.
using StepTaps = std::function<std::vector<Tap>(const Ragged<TokenId>& tokens, std::span<const Index> earlier)>;

/// The new tokens of each prompt, all made in one batch. No prompt is empty. Each token of a sequence takes the next of
/// that sequence's `draws`, so two sequences with equal draws differ only where their predictions do.
/// A request to stop ends it between two steps.
Ragged<TokenId> generate(WholeModel& model, const Ragged<TokenId>& prompts, std::vector<Random> draws,
                         const Decoding& decoding, const StepTaps& step_taps = {});

}  // namespace mechgraph
