#include "features/inputs/sampled_corpus.hpp"

#include "base/progress.hpp"
#include "engine/generation/generate.hpp"
#include "features/inputs/pass_cost.hpp"

namespace mechgraph {
namespace {

Ragged<TokenId> write_documents(WholeModel& model, Index vocabulary, const SampledText& text, Range numbers) {
  const Index at_once = WholeModel::sequences_at_once(model.architecture(), text.document_tokens, model.device);
  Ragged<TokenId> documents;
  for (Index first = numbers.begin; first < numbers.end; first += at_once) {
    Ragged<TokenId> starts;
    std::vector<Random> draws;
    for (Index number = first; number < std::min(first + at_once, numbers.end); ++number) {
      starts.push_back(std::span(&model.architecture().bos, 1));
      draws.emplace_back(text.seed, "sampled document", number);
    }
    documents.append(generate(model, starts, draws, {.tokens = text.document_tokens, .vocabulary = vocabulary}));
  }
  return documents;
}

}  // namespace

Ragged<TokenId> write_sampled_text(const Communicator& comm, const PretrainedModel& model, Index vocabulary,
                                   const SampledText& text, const Device& device) {
  HubSettings hub = HubSettings::for_rank(comm.rank());
  hub.hashes = false;
  const PretrainedModel files = comm.root_first([&] { return locate_model(model.resolved, hub); });
  WholeModel whole = comm.agreed([&] { return WholeModel(*files.checkpoint(), device); });
  Ragged<TokenId> documents;
  Progress progress("sample", "tokens", text.document_count() * text.document_tokens);
  for (Index shard = comm.rank(); documents.rows() < text.document_count(); shard += comm.size()) {
    documents.append(
        comm.all_gather(comm.agreed([&] { return write_documents(whole, vocabulary, text, text.shard(shard)); })));
    progress.update(documents.total());
  }
  return documents;
}

Work sampling_work(const PretrainedModel& files, const SampledText& text, const Machine& machine) {
  const Architecture model = locate_model(files.resolved, HubSettings::from_environment()).architecture;
  const Device left = WholeModel::beside(model, machine.device);
  const Index length = text.document_tokens;
  const Index batch =
      WholeModel::sequences_at_once(model, length, left) * WholeModel::bytes_per_sequence(model, length, left);
  return {"sample", static_cast<double>(text.document_count()) * WholeModel::flop(model, length, length),
          machine.taken_by(left.budget) + batch,
          reading_bytes(model, {}, machine.device) + text.tokens * Index{sizeof(TokenId)}};
}

}  // namespace mechgraph
