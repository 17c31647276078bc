#pragma once

#include "corpus/corpus.hpp"
#include "features/pipeline/health.hpp"

namespace mechgraph {

/// Tells a dictionary that is fed wrongly from one that only meets unusual text. The first fails on plain English and
/// on the corpus alike. Not collective.
class HealthCheck {
 public:
  /// Finds out how the dictionary usually does. Where an option replaces the hook or the scale of its files, that
  /// loads it as the files say, so call this before the weights are loaded for the job. The arguments must outlive it.
  HealthCheck(const PretrainedDictionary& dictionary, const Tokenizer& tokenizer, const Corpus& corpus,
              const Device& device);

  /// Returns `health` of summary.json. A failure is refused if `is_binding`, and else only told.
  Json judge(const EncodeFunction& encode, bool is_binding) const;

 private:
  void measure_as_its_files_say(const Device& device);

  const PretrainedDictionary* dictionary_;
  const Corpus* corpus_;
  Ragged<TokenId> english_;
  std::optional<double> usual_on_english_, usual_on_corpus_;
};

}  // namespace mechgraph
