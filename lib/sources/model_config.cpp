#include "sources/model_config.hpp"

#include <cmath>
#include <numbers>

#include "base/json.hpp"
#include "io/json_parser.hpp"

namespace mechgraph {
namespace {

using Activation = Architecture::Activation;
using Family = Architecture::Family;

constexpr Index max_layers = 1024;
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

/// `share` and `base` are what an older config says, or the family's defaults.
std::vector<float> read_rotary(const JsonFields& config, Index d_head, double share, double base) {
  if (d_head > max_d_head)
    bad_input("{}: a head has {} dimensions, and the limit is {}", config.where(), d_head, max_d_head);
  const JsonFields rope = config.object(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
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
          .tied_unembedding = config.get("tie_word_embeddings", family == Family::gemma2)};
}

Architecture read_gpt_neox(const JsonFields& config) {
  Architecture model = read_sizes(config, Family::gpt_neox);
  set_equal_heads(model, config);
  model.norm_epsilon = config.get("layer_norm_eps", 1e-5);
  model.activation = read_activation(config, "hidden_act", "gelu");
  model.parallel_mlp = config.get("use_parallel_residual", true);
  model.qkv_bias = model.attention_out_bias = config.get("attention_bias", true);
  model.rotary_frequencies =
      read_rotary(config, model.d_head, config.get("rotary_pct", 0.25), config.get("rotary_emb_base", 10'000.0));
  return model;
}

/// A missing key has the family's default, and null means none.
std::optional<double> nullable(const JsonFields& config, std::string_view key, double fallback) {
  if (!config.has(key) && config.json().contains(key)) return std::nullopt;
  const double value = config.get(key, fallback);
  if (value < 1 || value > max_size * 1e3) config.wrong_value(key, "that is out of range");
  return value;
}

Architecture read_llama_style(const JsonFields& config, const std::string& type) {
  require_default(config, "rope_interleaved", false);
  require_default(config, "use_bidirectional_attention", false);
  require_default(config, "partial_rotary_factor", 1);
  const bool is_gemma = type == "gemma2";
  Architecture model = read_sizes(config, is_gemma ? Family::gemma2 : Family::llama);
  model.kv_heads = size_of(config, "num_key_value_heads", model.heads);
  if (model.heads % model.kv_heads != 0) config.wrong_value("num_key_value_heads", "that must divide the heads");
  const Index usual_d_head = type == "qwen3" ? 128 : model.d_model / model.heads;
  model.d_head = size_of(config, "head_dim", is_gemma ? 256 : usual_d_head);
  model.rotary_frequencies = read_rotary(config, model.d_head, 1, config.get("rope_theta", 10'000.0));
  model.norm_epsilon = config.get("rms_norm_eps", 1e-6);
  model.rms_norm = model.gated_mlp = true;
  model.qk_norm = type == "qwen3";
  model.attention_out_bias = type != "qwen2" && type != "mistral" && config.get("attention_bias", false);
  model.qkv_bias = type == "qwen2" || model.attention_out_bias;
  model.mlp_bias = type == "llama" && config.get("mlp_bias", false);
  model.attention_scale = 1 / std::sqrt(is_gemma ? size_of(config, "query_pre_attn_scalar", 256) : model.d_head);
  // Gemma's configs also have a hidden_act, which transformers does not read.
  model.activation = is_gemma ? read_activation(config, "hidden_activation", "gelu_pytorch_tanh")
                              : read_activation(config, "hidden_act", "silu");
  if (is_gemma) {
    model.output_norms = true;
    model.embedding_scale = std::sqrt(model.d_model);
    model.attention_cap = nullable(config, "attn_logit_softcapping", 50);
  }
  if (is_gemma || type == "mistral" || config.get("use_sliding_window", false)) {
    const auto window = static_cast<Index>(nullable(config, "sliding_window", 4096).value_or(max_size));
    model.max_positions = std::min(model.max_positions, window);
  }
  return model;
}

Architecture read_family(const JsonFields& config) {
  const auto type = config.get<std::string>("model_type");
  if (type == "gpt2") return read_gpt2(config);
  if (type == "gpt_neox") return read_gpt_neox(config);
  for (const char* known : {"llama", "mistral", "qwen2", "qwen3", "gemma2"}) {
    if (type == known) return read_llama_style(config, type);
  }
  refuse(config, "model_type", "gpt2, gpt_neox, llama, mistral, qwen2, qwen3 and gemma2");
}

}  // namespace

Architecture read_architecture(const Path& config_json) {
  const Json json = read_json(config_json);
  const JsonFields config(json, config_json.string());
  Architecture model = read_family(config);
  // Weights of another form, and code of the model's own.
  for (const char* key : {"quantization_config", "auto_map"}) require_default(config, key, nullptr);
  model.vocabulary = size_of(config, "vocab_size");
  const bool has_only_eos = !config.has("bos_token_id") && config.has("eos_token_id");
  model.bos =
      static_cast<TokenId>(config.integer(has_only_eos ? "eos_token_id" : "bos_token_id", 0, model.vocabulary - 1));
  return model;
}

}  // namespace mechgraph
