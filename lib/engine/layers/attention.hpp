#pragma once

#include <array>

#include "engine/layers/mixer.hpp"
#include "engine/layers/norm.hpp"

namespace mechgraph {

struct AttentionRecord : MixerRecord {
  /// The norms of the queries, the keys and the values.
  std::array<Norm::Record, 3> norms;
  std::optional<Rotary> rotary;
  std::optional<TapedAttention> attention;
  TapedAttention::Record heads;
  /// With a gate: its values, and the gated outputs, both [rows, width].
  Tensor gate, gated;

  void keep_for_skipped_tokens() override;
};

}  // namespace mechgraph
