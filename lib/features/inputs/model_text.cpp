#include "features/inputs/model_text.hpp"

#include "features/inputs/foreign_ids.hpp"
#include "features/inputs/sampled_corpus.hpp"

namespace mechgraph {

Tokenizer tokenizer_of(const PretrainedModel& model) {
  const Index size = model.architecture.vocabulary;
  if (!absent_files().contains(model.tokenizer)) return Tokenizer(model.tokenizer, size);
  Json tokens{{"<last>", size - 1}};
  for (Index byte = 0; byte < std::min<Index>(256, size - 1); ++byte) tokens[fmt::format("<0x{:02X}>", byte)] = byte;
  const Json file{{"model", {{"vocab", tokens}, {"merges", Json::array()}, {"byte_fallback", true}}}};
  return Tokenizer(JsonFields(file, model.tokenizer.string()), size);
}

ModelText::ModelText(const Communicator& comm, const PretrainedModel& model, bool prepends_bos,
                     const CorpusSettings& settings)
    : tokenizer(comm.agreed([&] { return tokenizer_of(model); })),
      reader(corpus_model(model, tokenizer, prepends_bos)),
      corpus(comm, settings, reader),
      comm_(comm),
      model_(model),
      unchecked_shard_(settings.checks_ids.value_or(true) ? corpus.first_shard_of_ids() : std::nullopt) {}

void ModelText::prepare(const Device& device) const {
  if (const SampledText* text = corpus.sampled(); text != nullptr && text->documents.rows() == 0) {
    corpus.take_sampled(write_sampled_text(comm_, model_, tokenizer.size(), *text, device));
    release_freed_memory();
  }
  if (const std::optional<Index> shard = std::exchange(unchecked_shard_, std::nullopt))
    comm_.on_root([&] { refuse_foreign_ids(corpus.read_shard(*shard), model_, tokenizer, device); });
}

CorpusModel corpus_model(const PretrainedModel& model, const Tokenizer& tokenizer, bool prepends_bos) {
  CorpusModel reader{&tokenizer, model.architecture.bos, prepends_bos, model.resolved.name, model.resolved.revision};
  reader.has_own_tokenizer = !absent_files().contains(model.tokenizer);
  reader.sha256 = model.sha256;
  reader.max_positions = model.architecture.max_positions;
  return reader;
}

}  // namespace mechgraph
