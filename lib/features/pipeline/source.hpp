#pragma once

#include "compute/device.hpp"
#include "features/activations/collect.hpp"
#include "features/formats/locate.hpp"
#include "features/results/settings.hpp"

namespace mechgraph {

CorpusModel corpus_model(const PretrainedDictionary& dictionary, const Tokenizer& tokenizer);

/// The model, dictionary and corpus of a run: found and checked, but not yet loaded.
class ActivationSource {
 public:
  /// Collective. Downloads what is missing.
  ActivationSource(const Communicator& comm, const RunSettings& settings);

  /// Of all that decides the activations.
  const std::string& fingerprint() const { return fingerprint_; }
  /// Fills in what was left to defaults, or to the dictionary's files.
  void resolve(RunSettings& settings) const;

  Index d_sae() const { return dictionary_.config.d_sae; }
  /// Of all parts. Where the dictionary does not fix L0, it is taken as 100.
  double estimated_bytes() const;
  const std::vector<Path>& corpus_files() const { return corpus_.files(); }

  /// Whether the `inputs` of a summary.json are this model, dictionary and corpus.
  bool has_inputs(const Json& inputs) const;

  // The calls below are collective. `folder` is within the output, which is open.

  /// Without `force`, refuses a folder that holds other activations.
  CollectionState inspect(Output& out, const Path& folder, bool force) const;

  /// Whether the finished activations there must pass the health check before they are used.
  bool needs_check(Output& out, const Path& folder) const;

  /// Loads the weights, and has the root make the health check.
  void load(const Device& device);

  /// After `load`.
  void collect(Output& out, const Path& folder) const;

 private:
  Communicator comm_;
  PretrainedDictionary dictionary_;
  Tokenizer tokenizer_;
  Corpus corpus_;
  Index round_tokens_;
  Json inputs_;
  std::string fingerprint_;
  bool is_check_binding_;
  EncodeFunction encode_;
  bool overlaps_ = false;
  /// On the root.
  Json health_;
};

}  // namespace mechgraph
