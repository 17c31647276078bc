#include "load/models/model_config.hpp"

#include <cmath>
#include <functional>
#include <numbers>

#include "base/json.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

using Activation = Architecture::Activation;
using Family = Architecture::Family;

constexpr Index max_layers = 1024;
constexpr Index max_experts = 4096;
constexpr Index max_d_head = Index{1} << 16;
constexpr Index max_size = Index{1} << 24;

[[noreturn]] void refuse(const JsonFields& config, std::string_view key, std::string_view supported) {
  config.wrong_value(key, fmt::format("mechgraph runs only {}. For another model, collect the activations elsewhere "
                                      "and give them with --activations",
                                      supported));
}

void require_default(const JsonFields& config, std::string_view key, const Json& supported) {
  if (config.has(key) && config.at(key) != supported) {
    refuse(config, key, supported.is_null() ? "models without it" : supported.dump());
  }
}

Index size_of(const JsonFields& config, std::string_view key, std::optional<Index> fallback = {}) {
  return !config.has(key) && fallback ? *fallback : config.integer(key, 1, max_size);
}

Activation read_activation(const JsonFields& config, std::string_view key, const std::string& fallback) {
  const std::string name = config.get(key, fallback);
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh") return Activation::gelu_tanh;
  if (name == "silu" || name == "swish") return Activation::silu;
  if (name != "gelu") refuse(config, key, "GELU and SiLU");
  return Activation::gelu_erf;
}

/// Llama 3.1 slows the waves that are longer than its first context by `factor`, keeps the short ones, and blends those
/// between.
double slowing_of(double frequency, const JsonFields& rope) {
  const std::string_view key = rope.has("rope_type") ? "rope_type" : "type";
  const auto type = rope.get<std::string>(key, "default");
  if (type == "default") return 1;
  if (type != "linear" && type != "llama3") refuse(rope, key, "default, linear and llama3");
  const double slowed = 1 / rope.get<double>("factor");
  if (type == "linear") return slowed;
  const double turns = rope.get<double>("original_max_position_embeddings") * frequency / (2 * std::numbers::pi);
  const auto low = rope.get<double>("low_freq_factor");
  return std::lerp(slowed, 1.0, std::clamp((turns - low) / (rope.get<double>("high_freq_factor") - low), 0.0, 1.0));
}

JsonFields rope_of(const JsonFields& config) {
  return config.object(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
}

/// `share` and `base` are what an older config says, or the family's defaults.
std::vector<float> read_rotary(const JsonFields& config, const JsonFields& rope, Index d_head, double share,
                               double base) {
  if (d_head > max_d_head)
    bad_input("{}: a head has {} dimensions, and the limit is {}", config.where(), d_head, max_d_head);
  share = rope.get("partial_rotary_factor", share);
  base = rope.get("rope_theta", base);
  const Index dimensions = share > 0 && share <= 1 ? static_cast<Index>(d_head * share) : 0;
  if (dimensions == 0 || dimensions % 2 != 0) {
    bad_input("{}: a rotary share of {} of {} dimensions is not a positive even number", config.where(), share, d_head);
  }
  std::vector<float> frequencies;
  for (Index i = 0; i < dimensions; i += 2) {
    const double frequency = std::pow(base, -static_cast<double>(i) / dimensions);
    frequencies.push_back(static_cast<float>(frequency * slowing_of(frequency, rope)));
  }
  return frequencies;
}

void set_equal_heads(Architecture& model, const JsonFields& config) {
  if (model.d_model % model.heads != 0) {
    bad_input("{}: {} heads do not divide the width {}", config.where(), model.heads, model.d_model);
  }
  model.kv_heads = model.heads;
  model.d_head = model.d_model / model.heads;
  model.attention_scale = 1 / std::sqrt(model.d_head);
}

Architecture read_gpt2(const JsonFields& config) {
  require_default(config, "scale_attn_weights", true);
  require_default(config, "scale_attn_by_inverse_layer_idx", false);
  require_default(config, "add_cross_attention", false);
  const Index d_model = size_of(config, "n_embd");
  Architecture model{.family = Family::gpt2,
                     .layers = config.integer("n_layer", 1, max_layers),
                     .heads = size_of(config, "n_head"),
                     .d_model = d_model,
                     .d_mlp = size_of(config, "n_inner", 4 * d_model),
                     .max_positions = size_of(config, "n_positions"),
                     .norm_epsilon = config.get("layer_norm_epsilon", 1e-5),
                     .activation = read_activation(config, "activation_function", "gelu_new"),
                     .tied_unembedding = config.get("tie_word_embeddings", true)};
  set_equal_heads(model, config);
  return model;
}

/// As all families but GPT-2 name them.
Architecture read_sizes(const JsonFields& config, Family family) {
  return {.family = family,
          .layers = config.integer("num_hidden_layers", 1, max_layers),
          .heads = size_of(config, "num_attention_heads"),
          .d_model = size_of(config, "hidden_size"),
          .d_mlp = size_of(config, "intermediate_size"),
          .max_positions = size_of(config, "max_position_embeddings"),
          .tied_unembedding = config.get("tie_word_embeddings", false)};
}

Architecture read_gpt_neox(const JsonFields& config) {
  Architecture model = read_sizes(config, Family::gpt_neox);
  set_equal_heads(model, config);
  model.norm_epsilon = config.get("layer_norm_eps", 1e-5);
  model.activation = read_activation(config, "hidden_act", "gelu");
  model.parallel_mlp = config.get("use_parallel_residual", true);
  model.qkv_bias = model.attention_out_bias = config.get("attention_bias", true);
  model.rotary_frequencies = read_rotary(config, rope_of(config), model.d_head, config.get("rotary_pct", 0.25),
                                         config.get("rotary_emb_base", 10'000.0));
  return model;
}

/// A missing key has the family's default, and null means none.
std::optional<double> nullable(const JsonFields& config, std::string_view key, double fallback) {
  if (!config.has(key) && config.json().contains(key)) return std::nullopt;
  const double value = config.get(key, fallback);
  if (value < 1 || value > max_size * 1e3) config.wrong_value(key, "that is out of range");
  return value;
}

/// `slides` is the family's rule, for a config that does not list its blocks' types.
void read_windows(Architecture& model, const JsonFields& config, const std::function<bool(Index)>& slides) {
  const std::optional<double> window = nullable(config, "sliding_window", 4096);
  if (!window) return;
  const auto types = config.get<std::vector<std::string>>("layer_types", {});
  if (!types.empty() && std::ssize(types) != model.layers)
    config.wrong_value("layer_types", "it needs one for each block");
  for (Index layer = 0; layer < model.layers; ++layer) {
    if (!types.empty() && types[layer] != "sliding_attention" && types[layer] != "full_attention")
      refuse(config, "layer_types", "sliding_attention and full_attention");
    model.sliding_blocks.push_back(types.empty() ? slides(layer) : types[layer] == "sliding_attention");
  }
  model.window = static_cast<Index>(*window);
}

/// What Llama shares with the families that came after it.
Architecture read_gated(const JsonFields& config, Family family, std::optional<Index> usual_d_head = {}) {
  require_default(config, "rope_interleaved", false);
  require_default(config, "use_bidirectional_attention", false);
  require_default(config, "partial_rotary_factor", 1);
  Architecture model = read_sizes(config, family);
  model.kv_heads = size_of(config, "num_key_value_heads", model.heads);
  if (model.heads % model.kv_heads != 0) config.wrong_value("num_key_value_heads", "that must divide the heads");
  model.d_head = size_of(config, "head_dim", usual_d_head.value_or(model.d_model / model.heads));
  model.attention_scale = 1 / std::sqrt(model.d_head);
  model.norm_epsilon = config.get("rms_norm_eps", 1e-6);
  model.rms_norm = model.gated_mlp = true;
  model.qkv_bias = model.attention_out_bias = config.get("attention_bias", false);
  model.mlp_bias = false;
  return model;
}

void read_one_rotary(Architecture& model, const JsonFields& config) {
  model.sliding_frequencies = model.rotary_frequencies =
      read_rotary(config, rope_of(config), model.d_head, 1, config.get("rope_theta", 10'000.0));
}

Architecture read_llama_style(const JsonFields& config, const std::string& type) {
  Architecture model = read_gated(config, Family::llama, type == "qwen3" ? std::optional<Index>(128) : std::nullopt);
  read_one_rotary(model, config);
  model.activation = read_activation(config, "hidden_act", "silu");
  model.qk_norm = type.starts_with("qwen3");
  if (type == "qwen2" || type == "mistral") {
    model.qkv_bias = type == "qwen2";
    model.attention_out_bias = false;
  }
  model.mlp_bias = type == "llama" && config.get("mlp_bias", false);
  if (type == "mistral" || (type != "llama" && config.get("use_sliding_window", false))) {
    const Index first = type == "qwen2" || type == "qwen3" ? config.get<Index>("max_window_layers", 28) : 0;
    read_windows(model, config, [first](Index layer) { return layer >= first; });
  }
  if (type != "qwen3_moe") return model;
  require_default(config, "decoder_sparse_step", 1);
  require_default(config, "mlp_only_layers", Json::array());
  model.experts = config.integer(config.has("num_experts") ? "num_experts" : "num_local_experts", 1, max_experts);
  model.experts_per_token = config.integer("num_experts_per_tok", 1, model.experts);
  model.normalizes_routing = config.get("norm_topk_prob", false);
  model.d_mlp = size_of(config, "moe_intermediate_size");
  return model;
}

/// The blocks with a window have a rotation of their own. Older configs scale only that of the others.
void read_gemma3_rotary(Architecture& model, const JsonFields& config) {
  const JsonFields by_type = config.object("rope_parameters");
  model.rotary_frequencies =
      read_rotary(config, config.has("rope_scaling") ? config.object("rope_scaling") : by_type.object("full_attention"),
                  model.d_head, 1, config.get("rope_theta", 1e6));
  model.sliding_frequencies = read_rotary(config, by_type.object("sliding_attention"), model.d_head, 1,
                                          config.get("rope_local_base_freq", 10'000.0));
}

Architecture read_gemma(const JsonFields& config, int generation) {
  Architecture model = read_gated(config, generation == 1 ? Family::llama : Family::gemma2, 256);
  model.gains_less_one = true;
  model.tied_unembedding = config.get("tie_word_embeddings", true);
  model.embedding_scale = std::sqrt(model.d_model);
  // Gemma's configs also have a hidden_act. In the first ones it says gelu, but the models were trained with this.
  model.activation = read_activation(config, "hidden_activation", "gelu_pytorch_tanh");
  if (generation < 3) read_one_rotary(model, config);
  if (generation == 1) return model;
  model.output_norms = true;
  model.attention_scale = 1 / std::sqrt(size_of(config, "query_pre_attn_scalar", 256));
  const Index period = generation == 2 ? 2 : size_of(config, "sliding_window_pattern", 6);
  read_windows(model, config, [period](Index layer) { return (layer + 1) % period != 0; });
  if (generation == 2) model.attention_cap = nullable(config, "attn_logit_softcapping", 50);
  if (generation == 2 || config.has("final_logit_softcapping"))
    model.logit_cap = nullable(config, "final_logit_softcapping", 30);
  if (generation == 2) return model;
  model.qk_norm = true;
  read_gemma3_rotary(model, config);
  return model;
}

/// A multimodal Gemma 3 keeps its language model's settings apart, and leaves out those that have their defaults.
Json language_model_of(const JsonFields& config) {
  if (config.get<std::string>("model_type") != "gemma3") return config.json();
  Json text{{"num_attention_heads", 8},
            {"num_key_value_heads", 4},
            {"vocab_size", 262'208},
            {"max_position_embeddings", 131'072},
            {"bos_token_id", 2}};
  text.update(config.object("text_config").json());
  text["model_type"] = "gemma3_text";
  return text;
}

Architecture read_family(const JsonFields& config) {
  const auto type = config.get<std::string>("model_type");
  if (type == "gpt2") return read_gpt2(config);
  if (type == "gpt_neox") return read_gpt_neox(config);
  for (const char* known : {"llama", "mistral", "qwen2", "qwen3", "qwen3_moe"}) {
    if (type == known) return read_llama_style(config, type);
  }
  for (const auto& [known, generation] : {std::pair{"gemma", 1}, {"gemma2", 2}, {"gemma3_text", 3}}) {
    if (type == known) return read_gemma(config, generation);
  }
  refuse(config, "model_type", "gpt2, gpt_neox, llama, mistral, qwen2, qwen3, qwen3_moe, gemma, gemma2 and gemma3");
}

}  // namespace

Architecture read_architecture(const Path& config_json) {
  const Json json = read_json(config_json);
  const JsonFields whole(json, config_json.string());
  const Json text = language_model_of(whole);
  const JsonFields config(text, whole.where());
  Architecture model = read_family(config);
  // Weights of another form, and code of the model's own.
  for (const char* key : {"quantization_config", "auto_map"}) require_default(whole, key, nullptr);
  model.vocabulary = size_of(config, "vocab_size");
  const bool has_only_eos = !config.has("bos_token_id") && config.has("eos_token_id");
  model.bos =
      static_cast<TokenId>(config.integer(has_only_eos ? "eos_token_id" : "bos_token_id", 0, model.vocabulary - 1));
  return model;
}

}  // namespace mechgraph
