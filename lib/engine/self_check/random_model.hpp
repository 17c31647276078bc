#pragma once

#include "base/ragged.hpp"
#include "engine/layers/checkpoint.hpp"

namespace mechgraph {

/// Kinds of blocks, each named after a family that has it.
enum class SmallModel {
  gpt2,
  gpt_neox,
  /// With Qwen 3's norms of queries and keys.
  llama,
  gemma2,
  olmo,
  gpt_oss,
  /// With experts.
  qwen3_5,
  /// A dense one, whose blocks differ in the size of their heads.
  gemma4,
  /// With shared keys, an embedding for each block, and experts.
  gemma4_small
};

/// A small model with all that sets its kind apart: shared heads, rotation, caps and so on. `d_model` is a multiple of
/// 8.
Architecture small_architecture(SmallModel kind, Index d_model, Index layers = 2);

/// Random weights, at the scales of a trained model. They are the same on every machine.
Checkpoint random_checkpoint(const Architecture& architecture);

/// Random token sequences of these lengths. No token is BOS.
Ragged<TokenId> random_sequences(const Architecture& architecture, const std::vector<Index>& lengths);

}  // namespace mechgraph
