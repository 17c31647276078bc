#include "engine/layers/checkpoint.hpp"

#include <ATen/ops/zeros.h>

namespace mechgraph {

Tensor value_bias(const BlockWeights& block, const BlockSpec& spec, bool of_norm_too) {
  const AttentionSpec* attention = spec.attention();
  if (attention == nullptr || !attention->passes_value_bias()) return at::zeros({spec.mixer_width()});
  auto [weight, bias] = block.attention.qkv;
  if (of_norm_too && spec.input_norms) bias = bias.add(block.mixer_norm.bias.matmul(weight));
  return bias.view({-1, attention->d_head})
      .slice(0, -attention->kv_heads)
      .repeat_interleave(attention->heads / attention->kv_heads, 0)
      .flatten();
}

}  // namespace mechgraph
