#include "features/inputs/model_text.hpp"

namespace mechgraph {

ModelText::ModelText(const Communicator& comm, const PretrainedModel& model, bool prepends_bos,
                     const CorpusSettings& settings)
    : tokenizer(comm.agreed([&] { return Tokenizer(model.tokenizer, model.architecture.vocabulary); })),
      reader(corpus_model(model, tokenizer, prepends_bos)),
      corpus(comm, settings, reader) {}

CorpusModel corpus_model(const PretrainedModel& model, const Tokenizer& tokenizer, bool prepends_bos) {
  return {&tokenizer, model.architecture.bos, prepends_bos, model.resolved.name, model.resolved.revision};
}

}  // namespace mechgraph
