#include "features/dictionary/locate.hpp"

#include <array>

#include "base/hash.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "hub/repository.hpp"
#include "hub/safetensors.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// These were trained on centred activations. SAELens's registry says so, and their own files do not.
bool is_centred_release(const std::string& location) {
  constexpr std::array<std::string_view, 3> releases{
      "gpt2-small-saes-reformatted", "gpt2-small-feature-splitting-experiment-layer-8", "gpt2-small-mlp-out-saes"};
  // The name is also in the path of a clone, or of a snapshot in the hub's cache.
  const std::string lowered = lower_case(location);
  return std::ranges::any_of(releases, [&](std::string_view name) { return lowered.find(name) != std::string::npos; });
}

/// A file stands for its folder, and slashes around a subfolder mean nothing.
DictionarySettings normalized(DictionarySettings settings) {
  if (settings.name.empty()) {
    bad_input("no dictionary is given. Use --sae.name with a hub id or a folder; `mechgraph train` makes one");
  }
  if (fs::is_regular_file(settings.name)) {
    const Path file = fs::absolute(settings.name);
    if (file.filename() != saelens_config_file && file.filename() != saelens_weights_file) {
      bad_input("{} is not a SAELens dictionary, which is a folder with {} and {}", settings.name, saelens_config_file,
                saelens_weights_file);
    }
    settings.name = file.parent_path().string();
  }
  settings.subfolder.erase(settings.subfolder.find_last_not_of('/') + 1);
  settings.subfolder.erase(0, settings.subfolder.find_first_not_of('/'));
  // As when --sae.name replaces the name in a config that also has a subfolder.
  const Path folder = settings.name;
  if (!settings.subfolder.empty() && !fs::exists(folder / settings.subfolder) &&
      fs::exists(folder / saelens_config_file)) {
    warn(fmt::format("{} has no subfolder {}, but is a dictionary itself; that one is used", settings.name,
                     settings.subfolder));
    settings.subfolder.clear();
  }
  return settings;
}

void check_weights(const Path& weights, const DictionaryConfig& config) {
  const SafetensorsFile file(weights);
  file.require_shape("W_enc", {config.d_in, config.d_sae});
  file.require_shape("b_enc", {config.d_sae});
  file.require_shape("W_dec", {config.d_sae, config.d_in});
  file.require_shape("b_dec", {config.d_in});
  for (const char* name : {"threshold", "b_gate", "topk_threshold", "W_skip"}) {
    if (file.has(name)) bad_input("{} has a tensor {}, which its config does not account for", weights.string(), name);
  }
}

}  // namespace

Options DictionarySettings::options() {
  return join({{source_option("sae.name", name, "the dictionary: a hub id or a folder, in SAELens format"),
                text_option("sae.subfolder", subfolder, "its folder within that"),
                text_option("sae.revision", revision, "its branch, tag or commit")},
               input.options()});
}

std::string PretrainedDictionary::description() const {
  const std::string kind = config.top_k ? fmt::format("TopK, k = {}", *config.top_k) : "ReLU";
  return fmt::format("{}{}{} ({} features, {}{})", resolved.name, resolved.subfolder.empty() ? "" : "/",
                     resolved.subfolder, with_commas(config.d_sae), kind,
                     training.is_null() ? "" : ", made by mechgraph train");
}

DictionaryFiles locate_dictionary_files(const DictionarySettings& settings, const HubSettings& hub) {
  DictionaryFiles found{normalized(settings)};
  DictionarySettings& resolved = found.resolved;
  Repository repository(resolved.name, resolved.revision, hub);
  const std::string prefix = resolved.subfolder.empty() ? "" : resolved.subfolder + "/";
  try {
    found.config = read_saelens_config(repository.file(prefix + saelens_config_file));
    found.weights = repository.file(prefix + saelens_weights_file);
  } catch (const HubRefusal& refusal) {
    bad_input("{}. Without that dictionary, make one with `mechgraph train` and give its folder as --sae.name",
              refusal.what());
  }
  check_weights(found.weights, found.config.dictionary);
  found.sha256 =
      sha256(repository.sha256(prefix + saelens_config_file) + repository.sha256(prefix + saelens_weights_file));
  if (!found.config.input.center && is_centred_release(repository.name())) found.config.input.center = true;
  resolved.name = repository.name();
  resolved.revision = repository.commit();
  return found;
}

PretrainedDictionary locate_dictionary(const DictionarySettings& settings, const ModelSettings& model,
                                       const HubSettings& hub) {
  const DictionaryFiles located = locate_dictionary_files(settings, hub);
  const SaeLensConfig& files = located.config;
  PretrainedDictionary found{located.resolved, files.dictionary, settings.input.or_else(files.input).recipe(),
                             located.weights,  located.sha256,   files.training};
  DictionarySettings& resolved = found.resolved;
  resolved.input = InputSettings::of(found.recipe);

  if (model.name.empty() && files.model.empty()) bad_input("the dictionary names no model. Give it with --model.name");
  found.model = locate_model({model.name.empty() ? files.model : model.name, model.revision}, hub);
  if (found.config.d_in != found.model.architecture.d_model) {
    bad_input("the dictionary {} takes inputs of width {}, but the model {} has width {}", resolved.name,
              found.config.d_in, found.model.resolved.name, found.model.architecture.d_model);
  }
  found.recipe.check(found.model.architecture);
  return found;
}

}  // namespace mechgraph
