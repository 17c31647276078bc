// Llama and Mistral.

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

Architecture read_llama(const JsonFields& config) {
  require_setting(config, "use_bidirectional_attention", false);
  const bool is_mistral = config.at("model_type") == "mistral";
  AttentionSpec attention = read_grouped_heads(config);
  attention.rotary = read_one_rope(config, attention.d_head);
  if (is_mistral) attention.qkv_bias = attention.out_bias = false;
  MlpSpec mlp = read_gated_mlp(config);
  mlp.has_bias = !is_mistral && config.get("mlp_bias", false);
  Architecture model = read_rms_model(config, {attention, mlp});
  if (is_mistral) read_windows(model, config, 4096, [](Index /*layer*/) { return true; });
  return model;
}

}  // namespace

ModelFamily llama_family() {
  return {.model_types = {"llama", "mistral"}, .read = read_llama, .block = llama_block};
}

}  // namespace mechgraph
