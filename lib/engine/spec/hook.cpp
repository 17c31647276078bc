#include "engine/spec/hook.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;

/// TransformerLens's, after "blocks.N.".
constexpr std::array<std::pair<std::string_view, Point>, 9> point_names{{{"hook_resid_pre", Point::resid_pre},
                                                                         {"attn.hook_z", Point::z},
                                                                         {"hook_attn_out", Point::attn_out},
                                                                         {"hook_resid_mid", Point::resid_mid},
                                                                         {"hook_mlp_in", Point::mlp_stream},
                                                                         {"ln2.hook_normalized", Point::mlp_normalized},
                                                                         {"mlp.hook_in", Point::mlp_in},
                                                                         {"hook_mlp_out", Point::mlp_out},
                                                                         {"hook_resid_post", Point::resid_post}}};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

Point raw_mlp_output(const BlockSpec& block) {
  return block.output_norms ? Point::mlp_unnormed : Point::mlp_out;
}

std::optional<Point> point_of_hook(std::string_view name, const BlockSpec& block) {
  if (name == "mlp.hook_out") return raw_mlp_output(block);
  const auto* found = std::ranges::find(point_names, name, [](const auto& entry) { return entry.first; });
  return found == point_names.end() ? std::nullopt : std::optional(found->second);
}

/// The input and the output of a module of a block.
std::array<std::optional<Point>, 2> sides_of(std::string_view module, const BlockSpec& block) {
  const Point raw_attention = block.output_norms ? Point::attn_unnormed : Point::attn_out;
  if (module.empty()) return {Point::resid_pre, Point::resid_post};
  if (module == "mlp") return {Point::mlp_in, raw_mlp_output(block)};
  if (is_one_of(module, {"attn", "attention", "self_attn", "linear_attn"})) return {std::nullopt, raw_attention};
  if (is_one_of(module, {"attn.c_proj", "attention.dense", "self_attn.o_proj", "linear_attn.out_proj"}))
    return {Point::z, raw_attention};
  if (block.output_norms && module == "post_attention_layernorm") return {Point::attn_unnormed, Point::attn_out};
  if (block.output_norms && module == "post_feedforward_layernorm") return {Point::mlp_unnormed, Point::mlp_out};
  if (block.layer_embedding && module == "post_per_layer_input_norm") return {std::nullopt, Point::layer_embedding_out};
  if (is_one_of(module, {"ln_2", "post_attention_layernorm", "pre_feedforward_layernorm"}))
    return {Point::mlp_stream, Point::mlp_in};
  return {};
}

std::optional<Point> point_of_module(std::span<const std::string_view> parts, const BlockSpec& block) {
  const bool is_input = !parts.empty() && parts.back() == "input";
  if (is_input || (!parts.empty() && parts.back() == "output")) parts = parts.first(parts.size() - 1);
  return sides_of(fmt::to_string(fmt::join(parts, ".")), block)[is_input ? 0 : 1];
}

std::optional<Hook> hook_named(std::span<const std::string_view> parts, const Architecture& model) {
  while (!parts.empty() && is_one_of(parts[0], {"model", "language_model", "transformer", "gpt_neox"}))
    parts = parts.subspan(1);
  if (parts.size() == 1 && is_one_of(parts[0], {"embed_tokens", "embed_in", "hook_embed"})) {
    const bool is_the_stream = !model.learned_positions && model.embedding_scale == 1;
    return is_the_stream ? std::optional(Hook{}) : std::nullopt;
  }
  const Index layer = parts.size() >= 2 ? parse_integer(parts[1]).value_or(-1) : -1;
  if (layer < 0 || !is_one_of(parts[0], {"blocks", "layers", "h"})) return std::nullopt;
  // A block past the last gets its own message.
  const BlockSpec& block = model.blocks[std::min(layer, model.layers() - 1)];
  const std::optional<Point> point = parts[0] == "blocks"
                                         ? point_of_hook(fmt::to_string(fmt::join(parts.subspan(2), ".")), block)
                                         : point_of_module(parts.subspan(2), block);
  return point ? std::optional(Hook{layer, *point}) : std::nullopt;
}

/// Empty if the block has the point.
std::string_view why_absent(Point point, const BlockSpec& block) {
  if (point == Point::resid_mid && block.parallel_mlp)
    return "this model runs attention and MLP side by side, with no middle. Its MLP reads hook_mlp_in";
  if (point == Point::mlp_normalized && !block.input_norms)
    return "this model has no norm before its MLP, which reads hook_mlp_in";
  if (point == Point::mlp_unnormed && block.joins(ExpertsSpec::Join::normalized))
    return "in this model that is only the dense MLP beside the experts. Their sum is hook_mlp_out";
  return {};
}

}  // namespace

Hook Hook::parse(const std::string& name, const Architecture& architecture) {
  const std::string lowered = lower_case(name);
  const std::optional<Hook> hook = hook_named(split(lowered, '.'), architecture);
  if (!hook) {
    std::array<std::string_view, point_names.size()> known;
    std::ranges::transform(point_names, known.begin(), [](const auto& entry) { return entry.first; });
    bad_input(
        "the hook {} is not supported. It must be blocks.N. followed by one of {}, or the module of a block, its "
        "attention or its MLP, such as layers.N.mlp. For another, collect elsewhere and use --activations",
        name, fmt::join(known, ", "));
  }
  if (hook->layer >= architecture.layers()) {
    bad_input("the hook is {}, but the model has only the blocks 0 to {}", name, architecture.layers() - 1);
  }
  if (const std::string_view lack = why_absent(hook->point, architecture.blocks[hook->layer]); !lack.empty())
    bad_input("the hook is {}, but {}", name, lack);
  return *hook;
}

std::string Hook::name() const {
  const auto* found = std::ranges::find(point_names, point, [](const auto& entry) { return entry.second; });
  if (found != point_names.end()) return fmt::format("blocks.{}.{}", layer, found->first);
  if (point == Point::layer_embedding_out) return fmt::format("model.layers.{}.post_per_layer_input_norm", layer);
  return fmt::format("model.layers.{}.{}", layer, point == Point::mlp_unnormed ? "mlp" : "self_attn");
}

}  // namespace mechgraph
