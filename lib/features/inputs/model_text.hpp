#pragma once

#include "engine/compute/device.hpp"
#include "load/corpus/corpus.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

/// A corpus as one model reads it. The dictionaries of a set share it.
class ModelText {
 public:
  /// Collective. Checks the corpus.
  ModelText(const Communicator& comm, const PretrainedModel& model, bool prepends_bos, const CorpusSettings& settings);
  ModelText(const ModelText&) = delete;
  ModelText& operator=(const ModelText&) = delete;

  /// Collective, and due before the model runs on the corpus. Has the model write a sampled corpus, and refuses token
  /// ids of another model. It costs nothing for a corpus of text, or when it is called again.
  void prepare(const Device& device) const;

  const PretrainedModel& model() const { return model_; }

  Tokenizer tokenizer;
  CorpusModel reader;
  Corpus corpus;

 private:
  Communicator comm_;
  PretrainedModel model_;
  /// The shard that `prepare` has yet to read.
  mutable std::optional<Index> unchecked_shard_;
};

/// A dry run can check and size text without the model's tokenizer, by one that takes any text and any of its ids.
Tokenizer tokenizer_of(const PretrainedModel& model);

/// `tokenizer` is the model's, and must outlive the result.
CorpusModel corpus_model(const PretrainedModel& model, const Tokenizer& tokenizer, bool prepends_bos);

}  // namespace mechgraph
