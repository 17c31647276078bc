#include "model/architecture.hpp"

#include <fmt/ranges.h>

#include <array>

#include "base/json.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr Index max_layers = 1024;
constexpr Index max_size = Index{1} << 24;
constexpr std::array<std::string_view, 5> point_names{"hook_resid_pre", "hook_attn_out", "hook_resid_mid",
                                                      "hook_mlp_out", "hook_resid_post"};

void require_default(const JsonFields& config, std::string_view key, const Json& supported) {
  if (config.has(key) && config.at(key) != supported) {
    config.wrong_value(key, fmt::format("only {} is supported", supported.dump()));
  }
}

bool is_tanh_gelu(const JsonFields& config, std::string_view key, const std::string& fallback) {
  const std::string name = config.get(key, fallback);
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh") return true;
  if (name != "gelu") config.wrong_value(key, "only the GELU activations are supported");
  return false;
}

Architecture read_gpt2(const JsonFields& config) {
  require_default(config, "scale_attn_weights", true);
  require_default(config, "scale_attn_by_inverse_layer_idx", false);
  require_default(config, "add_cross_attention", false);
  const Index d_model = config.integer("n_embd", 1, max_size);
  return {.family = Architecture::Family::gpt2,
          .layers = config.integer("n_layer", 1, max_layers),
          .heads = config.integer("n_head", 1, d_model),
          .d_model = d_model,
          .d_mlp = config.has("n_inner") ? config.integer("n_inner", 1, max_size) : 4 * d_model,
          .max_positions = config.integer("n_positions", 1, max_size),
          .norm_epsilon = config.get("layer_norm_epsilon", 1e-5),
          .tanh_gelu = is_tanh_gelu(config, "activation_function", "gelu_new"),
          .tied_unembedding = config.get("tie_word_embeddings", true)};
}

Architecture read_gpt_neox(const JsonFields& config) {
  // transformers 5 moved the rotary settings into an object.
  const JsonFields rope = config.object("rope_parameters");
  require_default(rope, "rope_type", "default");
  require_default(config, "rope_scaling", nullptr);
  require_default(config, "attention_bias", true);
  const Index d_model = config.integer("hidden_size", 1, max_size);
  const Index heads = config.integer("num_attention_heads", 1, d_model);
  const Index d_head = d_model / heads;
  const double share = rope.get("partial_rotary_factor", config.get("rotary_pct", 0.25));
  const Index rotary = share > 0 && share <= 1 ? static_cast<Index>(d_head * share) : 0;
  if (rotary == 0 || rotary % 2 != 0) {
    bad_input("{}: a rotary share of {} of {} dimensions is not a positive even number", config.where(), share, d_head);
  }
  return {.family = Architecture::Family::gpt_neox,
          .layers = config.integer("num_hidden_layers", 1, max_layers),
          .heads = heads,
          .d_model = d_model,
          .d_mlp = config.integer("intermediate_size", 1, max_size),
          .max_positions = config.integer("max_position_embeddings", 1, max_size),
          .norm_epsilon = config.get("layer_norm_eps", 1e-5),
          .tanh_gelu = is_tanh_gelu(config, "hidden_act", "gelu"),
          .parallel_mlp = config.get("use_parallel_residual", true),
          .tied_unembedding = config.get("tie_word_embeddings", false),
          .rotary_dimensions = rotary,
          .rotary_base = rope.get("rope_theta", config.get("rotary_emb_base", 10'000.0))};
}

}  // namespace

Architecture read_architecture(const Path& config_json) {
  const Json json = read_json(config_json);
  const JsonFields config(json, config_json.string());
  const auto family = config.get<std::string>("model_type");
  if (family != "gpt2" && family != "gpt_neox") {
    config.wrong_value("model_type",
                       "mechgraph runs only gpt2 and gpt_neox. For another model, collect the activations elsewhere "
                       "and give them with --activations");
  }
  Architecture architecture = family == "gpt2" ? read_gpt2(config) : read_gpt_neox(config);
  architecture.vocabulary = config.integer("vocab_size", 1, max_size);
  architecture.bos = static_cast<TokenId>(config.integer("bos_token_id", 0, architecture.vocabulary - 1));
  if (architecture.d_model % architecture.heads != 0) {
    bad_input("{}: {} heads do not divide the width {}", config.where(), architecture.heads, architecture.d_model);
  }
  return architecture;
}

Hook Hook::parse(const std::string& name) {
  const std::string lowered = lower_case(name);
  const std::vector<std::string_view> parts = split(lowered, '.');
  if (parts.size() == 3 && parts[0] == "blocks") {
    const Index layer = parse_integer(parts[1]).value_or(-1);
    const auto* point = std::ranges::find(point_names, parts[2]);
    if (layer >= 0 && point != point_names.end()) return {layer, static_cast<Point>(point - point_names.begin())};
  }
  bad_input("the hook {} is not supported. It must be blocks.N. followed by one of {}", name,
            fmt::join(point_names, ", "));
}

std::string Hook::name() const {
  return fmt::format("blocks.{}.{}", layer, point_names[static_cast<std::size_t>(point)]);
}

void Hook::check(const Architecture& architecture) const {
  if (layer >= architecture.layers) {
    bad_input("the hook is {}, but the model has only the blocks 0 to {}", name(), architecture.layers - 1);
  }
  if (point == Point::resid_mid && architecture.parallel_mlp) {
    bad_input("the hook is {}, but this model runs attention and MLP side by side, with no middle", name());
  }
}

}  // namespace mechgraph
