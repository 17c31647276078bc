#pragma once

#include "engine/self_check/random_model.hpp"

namespace mechgraph {

/// Every kind of block, with short windows, Gemma 3's norms and both kinds of routing. Only the last has a DeltaNet.
inline std::vector<Architecture> all_architectures(Index layers = 2) {
  using enum SmallModel;
  std::vector<Architecture> all;
  for (const SmallModel kind :
       {gpt2, gpt_neox, llama, gemma2, gemma2, llama, olmo, gpt_oss, gemma4, gemma4_small, qwen3_5})
    all.push_back(small_architecture(kind, 80, layers));
  for (Index layer = 0; layer < layers; ++layer) {
    const auto attention = [&](std::size_t place) -> AttentionSpec& { return *all[place].blocks[layer].attention(); };
    attention(1).rotary.frequencies.resize(3);
    attention(4).qk_norm = AttentionSpec::QkNorm::each_head;
    attention(4).cap.reset();
    if (layer % 2 == 0) {
      attention(3).window = attention(4).window = attention(7).window = 4;
      attention(4).rotary.frequencies.assign(10, 0.3F);
    }
    BlockSpec& routed = all[5].blocks[layer];
    routed.experts = {.count = 5, .per_token = 2, .each = std::exchange(routed.mlp, {}).value()};
  }
  return all;
}

}  // namespace mechgraph
