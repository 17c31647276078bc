#pragma once

#include <optional>
#include <vector>

#include "engine/compute/taped_attention.hpp"
#include "engine/model/mlp.hpp"
#include "engine/model/norm.hpp"
#include "engine/model/rotary.hpp"
#include "engine/spec/hook.hpp"

namespace mechgraph {

/// What a forward pass keeps for backward passes. Any number of them can read one tape.
struct Tape {
  struct Block {
    Norm::Record attention_norm, query_norm, key_norm, attention_out_norm, mlp_norm, mlp_out_norm;
    std::optional<Rotary> rotary;
    std::optional<TapedAttention> attention;
    TapedAttention::Record heads;
    Mlp::Record mlp;
  };

  Index tokens = 0;
  /// Where the pass began and ended.
  Hook first, last;
  /// By layer. Those that did not run are empty.
  std::vector<Block> blocks;

  /// Frees all that `Entry::earlier` does not need.
  void keep_keys_and_values() {
    for (Block& block : blocks) block = {.heads = {.keys = block.heads.keys, .values = block.heads.values}};
  }
};

/// What a pass treats as constant.
struct Frozen {
  /// The patterns. Values still pass a gradient.
  bool attention = false;
  /// What each norm divides by. Centring still passes a gradient.
  bool norms = false;
  /// The MLPs' outputs.
  bool mlps = false;
};

}  // namespace mechgraph
