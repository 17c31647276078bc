#pragma once

#include "corpus/corpus.hpp"
#include "sources/pretrained.hpp"

namespace mechgraph {

/// A corpus as one model reads it. The dictionaries of a set share it.
class ModelText {
 public:
  /// Collective. Checks the corpus.
  ModelText(const Communicator& comm, const PretrainedModel& model, bool prepends_bos, const CorpusSettings& settings);
  ModelText(const ModelText&) = delete;
  ModelText& operator=(const ModelText&) = delete;

  Tokenizer tokenizer;
  CorpusModel reader;
  Corpus corpus;
};

/// `tokenizer` is the model's, and must outlive the result.
CorpusModel corpus_model(const PretrainedModel& model, const Tokenizer& tokenizer, bool prepends_bos);

}  // namespace mechgraph
