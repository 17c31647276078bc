#pragma once

#include "features/activations/collect.hpp"
#include "features/pipeline/settings.hpp"

namespace mechgraph {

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
  /// Without `force`, refuses a folder that holds other activations.
  CollectionState inspect(const Path& folder, bool force) const;

  /// Both are collective.
  EncodeFunction load(const Device& device) const;
  void collect(const Path& folder, const EncodeFunction& encode, const Device& device) const;

 private:
  Communicator comm_;
  PretrainedDictionary dictionary_;
  Tokenizer tokenizer_;
  Corpus corpus_;
  Index round_tokens_;
  Json inputs_;
  std::string fingerprint_;
};

}  // namespace mechgraph
