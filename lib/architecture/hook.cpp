#include "architecture/hook.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

constexpr std::array<std::string_view, 5> point_names{"hook_resid_pre", "hook_attn_out", "hook_resid_mid",
                                                      "hook_mlp_out", "hook_resid_post"};

std::optional<Point> point_of_module(std::string_view module, const Architecture& model) {
  if (module.empty()) return Point::resid_post;
  if (module == "mlp") return model.output_norms ? Point::mlp_unnormed : Point::mlp_out;
  if (module == "attn" || module == "attention" || module == "self_attn") {
    return model.output_norms ? Point::attn_unnormed : Point::attn_out;
  }
  // In the other families, post_attention_layernorm is the MLP's input.
  if (model.output_norms && module == "post_attention_layernorm") return Point::attn_out;
  if (model.output_norms && module == "post_feedforward_layernorm") return Point::mlp_out;
  return std::nullopt;
}

std::optional<Hook> hook_named(std::span<const std::string_view> parts, const Architecture& model) {
  if (parts[0] == "model" || parts[0] == "transformer" || parts[0] == "gpt_neox") parts = parts.subspan(1);
  if (parts.size() == 1 && (parts[0] == "embed_tokens" || parts[0] == "embed_in" || parts[0] == "hook_embed")) {
    const bool is_the_stream = !model.rotary_frequencies.empty() && model.embedding_scale == 1;
    return is_the_stream ? std::optional(Hook{}) : std::nullopt;
  }
  const Index layer = parts.size() == 2 || parts.size() == 3 ? parse_integer(parts[1]).value_or(-1) : -1;
  if (layer < 0) return std::nullopt;
  const std::string_view last = parts.size() == 3 ? parts[2] : "";
  if (const auto* found = std::ranges::find(point_names, last); parts[0] == "blocks" && found != point_names.end()) {
    return Hook{layer, static_cast<Point>(found - point_names.begin())};
  }
  const std::optional<Point> point = point_of_module(last, model);
  if (!point || (parts[0] != "layers" && parts[0] != "h")) return std::nullopt;
  return Hook{layer, *point};
}

}  // namespace

Hook Hook::parse(const std::string& name, const Architecture& architecture) {
  const std::string lowered = lower_case(name);
  const std::optional<Hook> hook = hook_named(split(lowered, '.'), architecture);
  if (!hook) {
    bad_input(
        "the hook {} is not supported. It must be blocks.N. followed by one of {}, or the module of a block, its "
        "attention or its MLP, such as layers.N.mlp. For another, collect elsewhere and use --activations",
        name, fmt::join(point_names, ", "));
  }
  if (hook->layer >= architecture.layers) {
    bad_input("the hook is {}, but the model has only the blocks 0 to {}", name, architecture.layers - 1);
  }
  if (hook->point == Point::resid_mid && architecture.parallel_mlp) {
    bad_input("the hook is {}, but this model runs attention and MLP side by side, with no middle", name);
  }
  return *hook;
}

std::string Hook::name() const {
  if (point > Point::resid_post) {
    return fmt::format("model.layers.{}.{}", layer, point == Point::mlp_unnormed ? "mlp" : "self_attn");
  }
  return fmt::format("blocks.{}.{}", layer, point_names[static_cast<std::size_t>(point)]);
}

}  // namespace mechgraph
