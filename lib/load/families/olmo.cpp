// OLMo 2 and 3. Their layers read the stream as it is, and normalise what they add to it.

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

Architecture read_olmo(const JsonFields& config) {
  const bool has_windows = config.at("model_type") == "olmo3";
  AttentionSpec attention = read_grouped_heads(config);
  attention.qk_norm = AttentionSpec::QkNorm::all_heads;
  if (!has_windows) attention.rotary = read_one_rope(config, attention.d_head);
  Architecture model = read_rms_model(
      config, {.mixer = attention, .mlp = read_gated_mlp(config), .input_norms = false, .output_norms = true}, 1e-5);
  if (has_windows) {
    read_windows(model, config, 4096, all_but_every(4));
    const RopeDefaults usual{.base = config.get("rope_theta", 500'000.0)};
    read_rope_by_window(model, config, usual, usual);
  }
  return model;
}

}  // namespace

ModelFamily olmo_family() {
  return {.model_types = {"olmo2", "olmo3"}, .read = read_olmo, .block = llama_block};
}

}  // namespace mechgraph
