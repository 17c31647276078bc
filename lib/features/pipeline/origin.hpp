#pragma once

#include "features/activations/manifest.hpp"
#include "features/pipeline/health_check.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Where a run names no dictionary but reads another run's activations, fills in that run's model, dictionary and
/// precision, and its rules for special tokens. What has `moved` takes their place.
RunSettings with_origin(RunSettings settings, const MovedWeights& moved = {});

/// Refuses a dictionary or a model that is not the one of `inputs`, as a manifest or a summary.json has them.
PretrainedDictionary locate_origin(const RunSettings& settings, const RunInputs& inputs, Index d_sae,
                                   const HubSettings& hub);

/// What a finished run knows of its dictionary's health.
class RunVerdict {
 public:
  explicit RunVerdict(const RunReader& run);

  /// For the run's dictionary, fed as the run fed it, a passed check stands, and so does --sae.check false. `check` is
  /// the command's own value of that option.
  HealthRule rule_for(const PretrainedDictionary& dictionary, std::optional<bool> check = {}) const;

 private:
  /// A hash of the files of model and dictionary, and of the options that decide the codes.
  std::string checked_;
  HealthRule rule_;
};

/// Refuses one whose tokens are not those of `vocabulary`, unless that is empty. It needs no weights.
StoredTokenizer load_tokenizer(const ModelSettings& model, const std::vector<std::string>& vocabulary,
                               const HubSettings& hub);

/// The dictionary's model, with all that its logits need.
PretrainedModel locate_readout(const PretrainedDictionary& dictionary, HubSettings hub);

/// Both refuse a dictionary that is not the one behind these activations, as far as their manifest can tell.
DictionaryFiles locate_dictionary_of(const DictionarySettings& dictionary, const Manifest& manifest,
                                     const HubSettings& hub);
std::shared_ptr<const Decoder> load_decoder(const DictionarySettings& dictionary, const Manifest& manifest,
                                            const HubSettings& hub = HubSettings::from_environment());

/// The same check alone. A dictionary that is not on this machine is checked when its weights are needed.
void check_dictionary_if_here(const DictionarySettings& dictionary, const Manifest& manifest);

}  // namespace mechgraph
