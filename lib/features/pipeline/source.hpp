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

  /// Both are collective.
  EncodeFunction load(const Device& device) const;
  void collect(const Path& folder, const EncodeFunction& encode) const;

 private:
  Communicator comm_;
  PretrainedDictionary dictionary_;
  Tokenizer tokenizer_;
  Corpus corpus_;
  Json inputs_;
  std::string fingerprint_;
};

}  // namespace mechgraph
