#include "engine/self_check/random_model.hpp"

#include <cmath>

namespace mechgraph {

Architecture small_architecture(Architecture::Family family, Index d_model) {
  using enum Architecture::Family;
  const bool is_modern = family == llama || family == gemma2;
  Architecture model{.family = family,
                     .layers = 2,
                     .heads = 4,
                     .kv_heads = is_modern ? 2 : 4,
                     .d_model = d_model,
                     .d_head = d_model / 4,
                     .d_mlp = 2 * d_model,
                     .vocabulary = 100,
                     .max_positions = 256};
  model.attention_scale = 1 / std::sqrt(model.d_head);
  model.rms_norm = model.gated_mlp = is_modern;
  model.qkv_bias = model.attention_out_bias = model.mlp_bias = !is_modern;
  model.parallel_mlp = family == gpt_neox;
  model.qk_norm = family == llama;
  model.output_norms = model.gains_less_one = family == gemma2;
  if (family == gpt_neox) model.activation = Architecture::Activation::gelu_erf;
  if (family == llama) model.activation = Architecture::Activation::silu;
  if (family == gemma2) model.attention_cap = 3;
  for (Index i = 0; family != gpt2 && i < model.d_head / 2; ++i)
    model.rotary_frequencies.push_back(static_cast<float>(std::pow(1e4, -2.0 * i / model.d_head)));
  if (family == gemma2) {
    model.sliding_blocks = {true, false};
    model.window = 37;
    model.sliding_frequencies = model.rotary_frequencies;
  }
  return model;
}

Checkpoint random_checkpoint(const Architecture& architecture) {
  const auto draw = [architecture](const std::string& name, const std::string& /*prefixed*/, const Shape& shape) {
    const Tensor normal = normal_tensor(shape, Random(0, name));
    if (shape.size() == 2) return normal.div(std::sqrt(shape[0] == architecture.vocabulary ? 4 : architecture.d_model));
    return normal.mul(0.1).add(name.ends_with("weight") && !architecture.gains_less_one ? 1 : 0);
  };
  return {draw, architecture};
}

Ragged<TokenId> random_sequences(const Architecture& architecture, const std::vector<Index>& lengths) {
  Random random(0, "tokens");
  Ragged<TokenId> sequences;
  for (const Index length : lengths) {
    for (Index i = 0; i < length; ++i)
      sequences.values.push_back(static_cast<TokenId>(1 + random.below(architecture.vocabulary - 1)));
    sequences.end_row();
  }
  return sequences;
}

}  // namespace mechgraph
