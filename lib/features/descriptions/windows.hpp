#pragma once

#include "features/activations/blocks.hpp"

namespace mechgraph {

/// A stretch of one block of the corpus, with a feature's activation on each token.
struct SampledWindow {
  Range positions;
  std::vector<TokenId> tokens;
  std::vector<float> values;
};

struct FeatureSample {
  /// The windows to write a description from: the strongest, and then some drawn at random. No two have the same
  /// tokens.
  std::vector<SampledWindow> examples;
  /// Random windows of the held-out blocks: some in which the feature fires, and as many in which it does not. None has
  /// the tokens of another, or of an example.
  std::vector<SampledWindow> firing, quiet;
};

struct SampleSizes {
  Index examples = 20, tests = 20, window = 32;
};

/// Draws the windows of a few features at a time. One feature's windows do not depend on the others. Not collective.
class WindowSampler {
 public:
  /// `activations` are for this rank alone, and must outlive it. `seed` is the run's, so that the held-out blocks are
  /// those on which its motifs were scored.
  WindowSampler(const Activations& activations, SampleSizes sizes, Index seed);

  /// Two passes over the corpus.
  std::vector<FeatureSample> sample(std::span<const FeatureId> features) const;

 private:
  /// A block is cut into tiles. A window is a tile with the tokens that lead up to it, so that no activation in the
  /// tile lacks its context.
  Range window_at(const TextBlock& block, Index position) const;
  bool is_held_out(const TextBlock& block) const;
  /// Draws more windows than are needed, and only their positions. `fill` reads their content.
  std::vector<FeatureSample> draw_firing(std::span<const FeatureId> features) const;
  std::vector<SampledWindow> draw_anywhere(FeatureId feature) const;
  void fill(std::span<const FeatureId> features, std::vector<FeatureSample>& samples) const;

  const Activations* activations_;
  SampleSizes sizes_;
  Index seed_;
  std::vector<TextBlock> blocks_;
  /// The places of the held-out blocks, and the running count of their tokens.
  std::vector<Index> held_out_, held_out_ends_;
};

}  // namespace mechgraph
