#include "features/recipe/config.hpp"

#include <array>

#include "base/error.hpp"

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
  return {recipe.hook.name(), recipe.context_size, recipe.prepend_bos, recipe.center};
}

Options InputSettings::options() {
  return {text_option("sae.hook", hook, "where the dictionary reads the model, such as blocks.6.hook_resid_pre"),
          integer_option("sae.context-size", context_size, 1, max_context_size, "auto", "tokens per row, BOS included"),
          flag_option("sae.prepend-bos", prepend_bos, "start each row with BOS"),
          flag_option("sae.center", center, "subtract from each activation vector its own mean")};
}

InputSettings InputSettings::or_else(const InputSettings& fallback) const {
  return {hook.empty() ? fallback.hook : hook, context_size ? context_size : fallback.context_size,
          prepend_bos ? prepend_bos : fallback.prepend_bos, center ? center : fallback.center};
}

InputRecipe InputSettings::recipe(const Architecture& architecture) const {
  if (hook.empty()) bad_input("the dictionary's hook is not known. Give it, as in --sae.hook blocks.6.hook_resid_pre");
  if (!context_size) bad_input("the dictionary's context size is not known. Give it, as in --sae.context-size 128");
  if (*context_size > architecture.max_positions) {
    bad_input(
        "the context size is {}, but the model has only {} positions, or attends only to so many. Lower "
        "--sae.context-size",
        *context_size, architecture.max_positions);
  }
  if (prepend_bos != false && *context_size < 2) {
    bad_input("a context size of 1 leaves no room after BOS. Raise --sae.context-size");
  }
  return {Hook::parse(hook, architecture), *context_size, prepend_bos.value_or(true), center.value_or(false)};
}

std::string DictionaryConfig::kind_name() const {
  const std::string name = std::array{"ReLU", "JumpReLU", "gated", "TopK", "GroupMax"}[static_cast<std::size_t>(kind)];
  return top_k ? fmt::format("{}, k = {}", name, *top_k) : name;
}

std::string DictionaryConfig::normalization_name() const {
  return std::array{"none", "constant_norm_rescale", "layer_norm"}[static_cast<std::size_t>(normalization)];
}

}  // namespace mechgraph
