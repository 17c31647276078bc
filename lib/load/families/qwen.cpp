// Qwen 2, 2.5 and 3, and Qwen 3 with experts.

#include "load/families/config_keys.hpp"
#include "load/families/llama_names.hpp"
#include "load/families/rope.hpp"

namespace mechgraph {
namespace {

Architecture read_qwen(const JsonFields& config) {
  require_setting(config, "use_bidirectional_attention", false);
  const auto type = config.get<std::string>("model_type");
  AttentionSpec attention = read_grouped_heads(config, type == "qwen3" ? std::optional<Index>(128) : std::nullopt);
  attention.rotary = read_one_rope(config, attention.d_head);
  if (type == "qwen2") {
    attention.qkv_bias = true;
    attention.out_bias = false;
  } else {
    attention.qk_norm = AttentionSpec::QkNorm::each_head;
  }
  BlockSpec block{attention};
  if (type == "qwen3_moe") {
    require_setting(config, "decoder_sparse_step", 1);
    require_setting(config, "mlp_only_layers", Json::array());
    block.experts.emplace(read_experts(config, "moe_intermediate_size")).normalizes_routing =
        config.get("norm_topk_prob", false);
  } else {
    block.mlp = read_gated_mlp(config);
  }
  Architecture model = read_rms_model(config, block);
  if (config.get("use_sliding_window", false)) {
    const Index first = block.experts ? 0 : config.get<Index>("max_window_layers", 28);
    read_windows(model, config, 4096, [first](Index layer) { return layer >= first; });
  }
  return model;
}

}  // namespace

ModelFamily qwen_family() {
  return {
      .model_types = {"qwen2", "qwen3", "qwen3_moe"}, .read = read_qwen, .block = llama_block, .expert = llama_expert};
}

}  // namespace mechgraph
