#include "features/pipeline/health.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

namespace mechgraph {

namespace {

constexpr Index least_telling_tokens = 32;
/// The most variance that may stay unexplained, as a multiple of the usual. tests/bench/wrong_inputs.py tries it.
constexpr double most_excess_error = 1.15;

/// Gives the hooks of `input` the names that a resolved config has.
void respell_hooks(InputSettings& input, const Architecture& model) try {
  const InputSettings named = InputSettings::of(input.hooks(model));
  input.hook = named.hook;
  input.output_hook = named.output_hook;
} catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a name that the model lacks is shown as it is
}

}  // namespace

HealthSample::HealthSample(const Encoded& encoded, const DictionaryConfig& config, std::optional<double> usual)
    : figures{.tokens = encoded.codes.rows() - encoded.masked,
              .explained_variance = encoded.reconstruction.explained_variance()},
      usual_explained_variance(usual),
      input_length(std::sqrt(encoded.reconstruction.squared_norm / std::max(encoded.reconstruction.tokens, 1.0))) {
  figures.l0 = static_cast<double>(encoded.codes.total()) / std::max<Index>(figures.tokens, 1);
  is_dense = figures.l0 > config.d_in && !config.top_k;
}

bool HealthSample::is_telling() const {
  return figures.tokens >= least_telling_tokens && !std::isnan(figures.explained_variance);
}

std::string HealthSample::fault(double least_explained) const {
  if (figures.explained_variance < least_explained) return fmt::format("it explains less than {:.2g}", least_explained);
  if (is_dense) return "its codes are not sparse";
  // The small term is for rounding, where nearly all is explained.
  if (usual_explained_variance &&
      1 - figures.explained_variance > most_excess_error * (1 - *usual_explained_variance) + 0.005) {
    return fmt::format("it is known to explain {:.3f}", *usual_explained_variance);
  }
  return "";
}

bool HealthSample::repeats(double recorded) const {
  return std::abs(figures.explained_variance - recorded) <= 0.01 * (1 - recorded);
}

std::string HealthSample::describe() const {
  if (std::isnan(figures.explained_variance)) return fmt::format("L0 {:.1f}", figures.l0);
  return fmt::format("L0 {:.1f} and explained variance {:.3f}", figures.l0, figures.explained_variance);
}

std::string describe_overrides(const PretrainedDictionary& dictionary) {
  InputSettings of_files;
  for (auto claim = dictionary.claims.begin() + 1; claim + 1 != dictionary.claims.end(); ++claim)
    of_files = of_files.or_else(claim->input);
  InputSettings given = dictionary.claims.front().input;
  respell_hooks(of_files, dictionary.model.architecture);
  const InputSettings used = InputSettings::of(dictionary.recipe);
  if (!given.hook.empty()) given.hook = used.hook;
  if (!given.output_hook.empty()) given.output_hook = used.output_hook;
  std::string text;
  const Json theirs = values_of(of_files.options());
  const Json ours = values_of(given.options());
  for (const auto& [name, value] : ours.items()) {
    if (theirs.value(name, value) == value || value == "auto" || theirs[name] == "auto") continue;
    text += fmt::format("{}{} is {}, where its files say {}", text.empty() ? "" : "; ", name, value.get<std::string>(),
                        theirs[name].get<std::string>());
  }
  return text;
}

std::string describe_input(const PretrainedDictionary& dictionary, const HealthSample& sample) {
  const InputRecipe& recipe = dictionary.recipe;
  const auto origin = [&](auto setting) { return dictionary.claim_of(setting).origin; };
  return fmt::format(
      "  --model.name        {} (from {})\n"
      "  --sae.hook          {} (from {})\n{}"
      "  --sae.center        {} (from {})\n"
      "  --sae.scale         {:.4g} (from {}); the {}' root mean square length is {:.4g}\n"
      "  --sae.context-size  {} (from {})\n"
      "  --sae.prepend-bos   {} (from {})",
      dictionary.model.resolved.name, dictionary.claim_of_model().origin, recipe.hook.name(),
      origin(&InputSettings::hook),
      recipe.output ? fmt::format("  --sae.output-hook   {} (from {})\n", recipe.output->name(),
                                  origin(&InputSettings::output_hook))
                    : "",
      recipe.center, origin(&InputSettings::center), dictionary.weights.input_scale.value_or(1),
      dictionary.weights.scale_origin, recipe.output ? "outputs" : "inputs", sample.input_length, recipe.context_size,
      origin(&InputSettings::context_size), recipe.prepend_bos, origin(&InputSettings::prepend_bos));
}

}  // namespace mechgraph
