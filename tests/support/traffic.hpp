#pragma once

#include "engine/model/transformer.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/devices.hpp"

namespace mechgraph {

/// Some blocks of Llama-3-8B's shape, with a small vocabulary. `shrinking` divides its widths.
inline Architecture llama_3_8b(Index layers, Index shrinking = 1) {
  AttentionSpec attention{{32, 8, 128 / shrinking, std::sqrt(shrinking / 128.0)}};
  for (Index i = 0; i < attention.d_head / 2; ++i)
    attention.rotary.frequencies.push_back(static_cast<float>(std::pow(5e5, -2.0 * i / attention.d_head)));
  const MlpSpec mlp{.d_mlp = 14'336 / shrinking, .nonlinearity = Nonlinearity::silu, .is_gated = true};
  return {.d_model = 4096 / shrinking,
          .vocabulary = 1000,
          .max_positions = 8192,
          .rms_norm = true,
          .blocks = std::vector(layers, BlockSpec{attention, mlp}),
          .is_stored_in_bf16 = true};
}

struct BlockTraffic {
  Index bytes_per_token, launches;
};

/// What the stand-in counts outside the products of a model's second block.
inline BlockTraffic block_traffic(const Architecture& model, const Device& device) {
  const Ragged<TokenId> sequences = random_sequences(model, {100, 28});
  std::vector<stand_in::Traffic> counts;
  const auto count = [&](const Tensor& /*stream*/) { counts.push_back(stand_in::traffic()); };
  Transformer(random_checkpoint(model), 2, device)
      .forward(sequences,
               std::array{Tap{{0, Hook::Point::resid_post}, count}, Tap{{1, Hook::Point::resid_post}, count}});
  return {(counts[1].bytes_outside_products - counts[0].bytes_outside_products) / sequences.total(),
          counts[1].launches - counts[0].launches};
}

}  // namespace mechgraph
