#include "load/families/rope.hpp"

#include <cmath>
#include <numbers>

#include "load/families/config_keys.hpp"

namespace mechgraph {
namespace {

constexpr Index max_d_head = Index{1} << 16;

/// By how much the context was stretched.
double stretch_of(const JsonFields& config, const JsonFields& rope) {
  return rope.get("factor",
                  static_cast<double>(read_size(config, "max_position_embeddings")) / first_context_of(config, rope));
}

/// Llama 3.1 slows the waves that are longer than its first context by `factor`, keeps the short ones, and blends those
/// between.
double llama3_slowing(const JsonFields& rope, double frequency) {
  const double turns = rope.get<double>("original_max_position_embeddings") * frequency / (2 * std::numbers::pi);
  const auto low = rope.get<double>("low_freq_factor");
  return std::lerp(1 / rope.get<double>("factor"), 1.0,
                   std::clamp((turns - low) / (rope.get<double>("high_freq_factor") - low), 0.0, 1.0));
}

/// YaRN does the same, but blends by the number of the pair of dimensions.
double yarn_slowing(const JsonFields& config, const JsonFields& rope, Index pair, Index dimensions, double base) {
  const auto pair_that_turns = [&](double turns) {
    return dimensions * std::log(first_context_of(config, rope) / (2 * std::numbers::pi * turns)) /
           (2 * std::log(base));
  };
  const bool is_whole = rope.get("truncate", true);
  const double fast = pair_that_turns(rope.get("beta_fast", 32.0));
  const double slow = pair_that_turns(rope.get("beta_slow", 1.0));
  const double first = std::max(is_whole ? std::floor(fast) : fast, 0.0);
  const double last = std::min(is_whole ? std::ceil(slow) : slow, dimensions - 1.0);
  return std::lerp(1.0, 1 / stretch_of(config, rope),
                   std::clamp((pair - first) / (last == first ? 0.001 : last - first), 0.0, 1.0));
}

/// Stretched rotations also sharpen attention.
double gain_of(const JsonFields& config, const JsonFields& rope, const std::string& type) {
  if (type != "yarn" && type != "longrope") return 1;
  const double logarithm = std::log(std::max(stretch_of(config, rope), 1.0));
  if (type == "longrope")
    return rope.get("attention_factor", std::sqrt(1 + logarithm / std::log(first_context_of(config, rope))));
  require_setting(rope, "mscale_all_dim", nullptr);
  return rope.get("attention_factor", 1 + 0.1 * logarithm);
}

}  // namespace

JsonFields rope_settings(const JsonFields& config) {
  return config.object(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
}

std::string rope_type_of(const JsonFields& rope) {
  const std::string_view key = rope.has("rope_type") ? "rope_type" : "type";
  const auto type = rope.get<std::string>(key, "default");
  // Phi-3's first configs call longrope "su" or "yarn".
  if (rope.has("short_factor") && (type == "su" || type == "yarn")) return "longrope";
  for (const char* known : {"default", "linear", "llama3", "yarn", "longrope", "proportional"}) {
    if (type == known) return known;
  }
  refuse_setting(rope, key, "default, linear, llama3, yarn, longrope and proportional");
}

Index first_context_of(const JsonFields& config, const JsonFields& rope) {
  constexpr std::string_view key = "original_max_position_embeddings";
  return read_size(config.has(key) ? config : rope, key, read_size(config, "max_position_embeddings"));
}

RotarySpec read_rope(const JsonFields& config, const JsonFields& rope, Index d_head, RopeDefaults usual) {
  if (d_head > max_d_head)
    bad_input("{}: a head has {} dimensions, and the limit is {}", config.where(), d_head, max_d_head);
  const std::string type = rope_type_of(rope);
  const double share = rope.get("partial_rotary_factor", usual.share);
  const double base = rope.get("rope_theta", usual.base);
  const Index turning = share > 0 && share <= 1 ? static_cast<Index>(d_head * share) : 0;
  // A proportional rotation spans the whole head, and its slow pairs stand still.
  const Index dimensions = type == "proportional" ? d_head : turning;
  if (turning == 0 || dimensions % 2 != 0)
    bad_input("{}: a rotary share of {} of {} dimensions is not a positive even number", config.where(), share, d_head);
  const auto factors = type == "longrope" ? rope.get<std::vector<double>>("short_factor") : std::vector<double>();
  if (type == "longrope" && std::ssize(factors) != dimensions / 2)
    rope.wrong_value("short_factor", "it needs one for each pair that turns");

  RotarySpec rotary{.gain = gain_of(config, rope, type)};
  for (Index pair = 0; pair < dimensions / 2; ++pair) {
    double frequency = std::pow(base, -2.0 * pair / dimensions);
    if (type == "linear") frequency *= 1 / rope.get<double>("factor");
    if (type == "llama3") frequency *= llama3_slowing(rope, frequency);
    if (type == "yarn") frequency *= yarn_slowing(config, rope, pair, dimensions, base);
    if (type == "longrope") frequency /= factors[pair];
    if (type == "proportional") frequency = pair < turning / 2 ? frequency / rope.get("factor", 1.0) : 0;
    rotary.frequencies.push_back(static_cast<float>(frequency));
    if (!std::isfinite(rotary.frequencies.back() * rotary.gain))
      bad_input("{}: the settings of the rotation give no finite angles", config.where());
  }
  return rotary;
}

RotarySpec read_one_rope(const JsonFields& config, Index d_head, double usual_base, std::optional<double> usual_share) {
  if (!usual_share) require_setting(config, "partial_rotary_factor", 1);
  return read_rope(
      config, rope_settings(config), d_head,
      {config.get("partial_rotary_factor", usual_share.value_or(1)), config.get("rope_theta", usual_base)});
}

void read_rope_by_window(Architecture& model, const JsonFields& config, RopeDefaults full, RopeDefaults sliding) {
  const JsonFields by_type = config.object("rope_parameters");
  for (BlockSpec& block : model.blocks) {
    AttentionSpec& attention = *block.attention();
    attention.rotary =
        attention.window
            ? read_rope(config, by_type.object("sliding_attention"), attention.d_head, sliding)
            : read_rope(config,
                        config.has("rope_scaling") ? config.object("rope_scaling") : by_type.object("full_attention"),
                        attention.d_head, full);
  }
}

}  // namespace mechgraph
