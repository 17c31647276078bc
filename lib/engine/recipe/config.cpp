#include "engine/recipe/config.hpp"

#include <array>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {

bool PositionSlice::contains(Index position, Index context_size) const {
  const auto placed = [&](Index bound) { return bound < 0 ? std::max<Index>(bound + context_size, 0) : bound; };
  const Index first = placed(start.value_or(0));
  return position >= first && position < placed(stop.value_or(context_size)) && (position - first) % step == 0;
}

std::string PositionSlice::text() const {
  const auto shown = [](std::optional<Index> bound) { return bound ? std::to_string(*bound) : ""; };
  return fmt::format("{}:{}{}", shown(start), shown(stop), step == 1 ? "" : fmt::format(":{}", step));
}

Ragged<TokenId> InputRecipe::pieces(const Ragged<TokenId>& documents, TokenId bos) const {
  Ragged<TokenId> all;
  for (Index i = 0; i < documents.rows(); ++i) {
    for (std::span<const TokenId> rest = documents[i]; !rest.empty();) {
      const Index length = std::min(std::ssize(rest), context_size - (needs_bos(rest, bos) ? 1 : 0));
      all.push_back(rest.first(length));
      rest = rest.subspan(length);
    }
  }
  return all;
}

InputSettings InputSettings::of(const InputRecipe& recipe) {
  return {recipe.hook.name(), recipe.context_size, recipe.prepend_bos, recipe.center,
          recipe.output ? recipe.output->name() : ""};
}

Options InputSettings::options() {
  return {text_option("sae.hook", hook, "where the dictionary reads the model, such as blocks.6.hook_resid_pre"),
          text_option("sae.output-hook", output_hook,
                      "what a transcoder predicts, such as hook_mlp_out in the block of sae.hook"),
          integer_option("sae.context-size", context_size, 1, max_context_size, "auto", "tokens per row, BOS included"),
          flag_option("sae.prepend-bos", prepend_bos, "start each row with BOS"),
          flag_option("sae.center", center, "subtract from each activation vector its own mean")};
}

InputSettings InputSettings::or_else(const InputSettings& fallback) const {
  return {hook.empty() ? fallback.hook : hook, context_size ? context_size : fallback.context_size,
          prepend_bos ? prepend_bos : fallback.prepend_bos, center ? center : fallback.center,
          output_hook.empty() ? fallback.output_hook : output_hook};
}

InputRecipe InputSettings::hooks(const Architecture& architecture) const {
  if (hook.empty()) bad_input("the dictionary's hook is not known. Give it, as in --sae.hook blocks.6.hook_resid_pre");
  InputRecipe recipe{Hook::parse(hook, architecture)};
  if (output_hook.empty()) return recipe;
  const bool names_a_block =
      std::ranges::any_of(split(output_hook, '.'), [](auto part) { return parse_integer(part).has_value(); });
  const Hook output = Hook::parse(
      names_a_block ? output_hook : fmt::format("blocks.{}.{}", recipe.hook.layer, output_hook), architecture);
  if (output <= recipe.hook) {
    bad_input("a transcoder cannot predict {} from {}: sae.output-hook must come after sae.hook", output.name(),
              recipe.hook.name());
  }
  recipe.output = output;
  return recipe;
}

InputRecipe InputSettings::recipe(const Architecture& architecture) const {
  InputRecipe recipe = hooks(architecture);
  if (!context_size) bad_input("the dictionary's context size is not known. Give it, as in --sae.context-size 128");
  if (*context_size > architecture.max_positions) {
    bad_input("the context size is {}, but the model has only {} positions. Lower --sae.context-size", *context_size,
              architecture.max_positions);
  }
  if (prepend_bos != false && *context_size < 2) {
    bad_input("a context size of 1 leaves no room after BOS. Raise --sae.context-size");
  }
  if (center == true && !recipe.has_centrable_hook())
    bad_input("centring a model does not change {}, which is no part of the stream. Leave out --sae.center",
              recipe.hook.name());
  recipe.context_size = *context_size;
  recipe.prepend_bos = prepend_bos.value_or(true);
  recipe.center = center.value_or(false);
  return recipe;
}

std::string DictionaryConfig::kind_name() const {
  std::string name = std::array{"ReLU", "JumpReLU", "gated", "TopK", "GroupMax"}[static_cast<std::size_t>(kind)];
  if (d_out) name += is_cross_layer ? " cross-layer transcoder" : " transcoder";
  return top_k ? fmt::format("{}, k = {}", name, *top_k) : name;
}

std::string DictionaryConfig::normalization_name() const {
  return std::array{"none", "constant_norm_rescale", "layer_norm"}[static_cast<std::size_t>(normalization)];
}

Index blocks_needed(const std::vector<InputRecipe>& recipes) {
  return std::ranges::max(recipes, {}, &InputRecipe::blocks_needed).blocks_needed();
}

}  // namespace mechgraph
