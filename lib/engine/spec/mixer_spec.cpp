#include "engine/spec/mixer_spec.hpp"

namespace mechgraph {

double AttentionSpec::flop(Index context_size) const {
  const auto seen = static_cast<double>(std::min(context_size, window.value_or(context_size)));
  // The first tokens of a row see fewer.
  return 4.0 * width() * seen * (1 - seen / (2.0 * context_size));
}

Index AttentionSpec::working_floats(Index context_size, bool is_accelerator) const {
  // Where libtorch's fused kernels do not apply, attention holds a few blocks of scores.
  const bool is_explicit = is_accelerator && (cap || has_sinks || window.value_or(context_size) < context_size);
  return 4 * qkv_heads() * d_head + (has_gate ? 2 * width() : 0) +
         (is_explicit ? 4 * heads * std::min<Index>(context_size, 128) : 0);
}

Index AttentionSpec::taped_floats(Index context_size) const {
  const Index vectors = 3 + (qk_norm == QkNorm::none ? 0 : 2) + (normalizes_values ? 1 : 0) + (has_gate ? 2 : 0);
  return heads * (vectors * d_head + context_size);
}

double DeltaNetSpec::flop(Index /*context_size*/) const {
  return 7.0 * d_key * width() + 2.0 * convolved_tokens * channels();
}

Index DeltaNetSpec::working_floats(Index context_size, bool is_accelerator) const {
  const Index states = is_accelerator ? 4 * d_key * width() / std::min<Index>(context_size, 64) : 0;
  return 2 * projected() + 4 * channels() + states;
}

Index DeltaNetSpec::taped_floats(Index context_size) const {
  // The tape keeps only the projections. A backward pass repeats the rest under autograd, a block at a time.
  return projected() + working_floats(context_size, true);
}

}  // namespace mechgraph
