#include "features/dictionary/health.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

/// Fewer say too little about the variance.
constexpr Index least_tokens = 32;

}  // namespace

void report_health(const PretrainedDictionary& dictionary, const Encoded& batch) {
  const double explained = batch.reconstruction.explained_variance();
  if (batch.codes.rows() < least_tokens || std::isnan(explained)) return;
  const double l0 = static_cast<double>(batch.codes.total()) / batch.codes.rows();
  note(fmt::format("health: L0 {:.1f} and explained variance {:.3f} on the first {} tokens", l0, explained,
                   with_commas(batch.codes.rows())));
  // Many features can reconstruct anything.
  const bool is_dense = l0 > dictionary.config.d_in && !dictionary.config.top_k;
  if (explained >= least_explained_variance && !is_dense) return;

  const InputRecipe& recipe = dictionary.recipe;
  const auto origin = [&](auto setting) { return dictionary.claim_of(setting).origin; };
  warn(fmt::format(
      "THE DICTIONARY DOES NOT {}. Unless this text is very unlike its own, it is fed wrongly, and all results will "
      "mislead. Check:\n"
      "  --model.name        {} (from {})\n"
      "  --sae.hook          {} (from {})\n"
      "  --sae.center        {} (from {})\n"
      "  --sae.scale         {:.4g} (from {}); the inputs' root mean square length is {:.4g}\n"
      "  --sae.context-size  {} (from {})\n"
      "  --sae.prepend-bos   {} (from {})",
      explained >= least_explained_variance ? "GIVE SPARSE CODES" : "RECONSTRUCT ITS INPUT",
      dictionary.model.resolved.name, dictionary.claim_of_model().origin, recipe.hook.name(),
      origin(&InputSettings::hook), recipe.center, origin(&InputSettings::center),
      dictionary.weights.input_scale.value_or(1), dictionary.weights.scale_origin,
      std::sqrt(batch.reconstruction.squared_norm / batch.reconstruction.tokens), recipe.context_size,
      origin(&InputSettings::context_size), recipe.prepend_bos, origin(&InputSettings::prepend_bos)));
}

}  // namespace mechgraph
