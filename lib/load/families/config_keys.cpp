#include "load/families/config_keys.hpp"

#include <cmath>

namespace mechgraph {
namespace {

constexpr Index max_experts = 4096;
constexpr Index max_size = Index{1} << 24;

}  // namespace

void refuse_setting(const JsonFields& config, std::string_view key, std::string_view supported) {
  config.wrong_value(key, fmt::format("mechgraph runs only {}. For another model, collect the activations elsewhere "
                                      "and give them with --activations",
                                      supported));
}

void require_setting(const JsonFields& config, std::string_view key, const Json& supported) {
  if (config.has(key) && config.at(key) != supported)
    refuse_setting(config, key, supported.is_null() ? "models without it" : supported.dump());
}

Index read_size(const JsonFields& config, std::string_view key, std::optional<Index> fallback) {
  return !config.has(key) && fallback ? *fallback : config.integer(key, 1, max_size);
}

std::optional<double> read_limit(const JsonFields& config, std::string_view key, std::optional<double> fallback) {
  if (!config.has(key)) return config.json().contains(key) ? std::nullopt : fallback;
  const auto value = config.get<double>(key);
  if (value < 1 || value > max_size * 1e3) config.wrong_value(key, "that is out of range");
  return value;
}

Nonlinearity read_nonlinearity(const JsonFields& config, std::string_view key, const std::string& fallback) {
  const std::string name = config.get(key, fallback);
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh") return Nonlinearity::gelu_tanh;
  if (name == "silu" || name == "swish") return Nonlinearity::silu;
  if (name != "gelu") refuse_setting(config, key, "GELU and SiLU");
  return Nonlinearity::gelu_erf;
}

AttentionSpec equal_heads(const JsonFields& config, Index heads, Index d_model) {
  if (d_model % heads != 0) bad_input("{}: {} heads do not divide the width {}", config.where(), heads, d_model);
  const Index d_head = d_model / heads;
  return {{heads, heads, d_head, 1 / std::sqrt(d_head)}};
}

AttentionSpec read_grouped_heads(const JsonFields& config, std::optional<Index> usual_d_head) {
  require_setting(config, "rope_interleaved", false);
  const Index heads = read_size(config, "num_attention_heads");
  const Index kv_heads = read_size(config, "num_key_value_heads", heads);
  if (heads % kv_heads != 0) config.wrong_value("num_key_value_heads", "that must divide the heads");
  const Index d_head = read_size(config, "head_dim", usual_d_head.value_or(read_size(config, "hidden_size") / heads));
  AttentionSpec attention{{heads, kv_heads, d_head, 1 / std::sqrt(d_head)}};
  attention.qkv_bias = attention.out_bias = config.get("attention_bias", false);
  return attention;
}

MlpSpec read_gated_mlp(const JsonFields& config, std::string_view key) {
  // Gemma's configs also have a hidden_act. In the first ones it says gelu, but the models were trained with tanh.
  const bool is_gemma = config.get<std::string>("model_type").starts_with("gemma");
  return {.d_mlp = read_size(config, key),
          .nonlinearity = is_gemma ? read_nonlinearity(config, "hidden_activation", "gelu_pytorch_tanh")
                                   : read_nonlinearity(config, "hidden_act", "silu"),
          .is_gated = true};
}

ExpertsSpec read_experts(const JsonFields& config, std::string_view width, std::string_view per_token) {
  const Index count = config.integer(config.has("num_experts") ? "num_experts" : "num_local_experts", 1, max_experts);
  return {.count = count,
          .per_token = config.integer(per_token, 1, count),
          .normalizes_routing = true,
          .each = read_gated_mlp(config, width)};
}

Architecture read_model(const JsonFields& config, const BlockSpec& block) {
  return {.d_model = read_size(config, "hidden_size"),
          .max_positions = read_size(config, "max_position_embeddings"),
          .tied_unembedding = config.get("tie_word_embeddings", false),
          .blocks = std::vector(config.integer("num_hidden_layers", 1, max_layers), block)};
}

Architecture read_rms_model(const JsonFields& config, const BlockSpec& block, double usual_epsilon) {
  Architecture model = read_model(config, block);
  model.rms_norm = true;
  model.norm_epsilon = config.get("rms_norm_eps", usual_epsilon);
  return model;
}

std::vector<bool> read_layer_types(const JsonFields& config, const std::string& special,
                                   const std::function<bool(Index)>& rule) {
  std::vector<bool> is_special(config.integer("num_hidden_layers", 1, max_layers));
  const auto types = config.get<std::vector<std::string>>("layer_types", {});
  if (!types.empty() && types.size() != is_special.size())
    config.wrong_value("layer_types", "it needs one for each block");
  for (Index layer = 0; layer < std::ssize(is_special); ++layer) {
    if (!types.empty() && types[layer] != special && types[layer] != "full_attention")
      refuse_setting(config, "layer_types", special + " and full_attention");
    is_special[layer] = types.empty() ? rule(layer) : types[layer] == special;
  }
  return is_special;
}

void read_windows(Architecture& model, const JsonFields& config, std::optional<double> usual_window,
                  const std::function<bool(Index)>& rule) {
  const std::optional<double> window = read_limit(config, "sliding_window", usual_window);
  if (!window) return;
  const std::vector<bool> slides = read_layer_types(config, "sliding_attention", rule);
  for (Index layer = 0; layer < model.layers(); ++layer) {
    if (slides[layer]) model.blocks[layer].attention()->window = static_cast<Index>(*window);
  }
}

std::function<bool(Index)> all_but_every(Index period) {
  return [period](Index layer) { return (layer + 1) % period != 0; };
}

}  // namespace mechgraph
