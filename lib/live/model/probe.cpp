#include "live/model/probe.hpp"

namespace mechgraph {
namespace {

constexpr Index predicted_at_once = 32'768;

/// `documents` gets the same tokens as the result, but cut as a corpus would be.
std::shared_ptr<const ProbedTexts> read_probed_texts(const DocumentTokenizer& tokenize, const PromptSource& source,
                                                     Ragged<TokenId>& documents) {
  ProbedTexts texts;
  texts.empty_rows = source.read(tokenize.options(), PromptFile::Text::one_prompt, [&](const PromptRow& row) {
    const Index first = documents.total();
    tokenize(row.document, documents);
    texts.tokens.push_back(std::span(documents.values).subspan(first));
    if (source.has_rows()) texts.rows.push_back(row.number);
  });
  if (documents.total() == 0) bad_input("the text has no tokens");
  return std::make_shared<const ProbedTexts>(std::move(texts));
}

}  // namespace

std::deque<ProbedRun> probe_runs(LiveModel& model, const PromptSource& source, std::optional<Index> only) {
  std::deque<ProbedRun> answers;
  for (LiveRun& run : model.runs()) {
    if (!only || &run == &model.runs()[*only]) answers.push_back({&run});
  }
  for (const RunModel& group : model.models()) {
    if (only && group.find(*only) == nullptr) continue;
    RunModel& weights = model.model_of(group.members().front().run);
    Ragged<TokenId> documents;
    const std::shared_ptr<const ProbedTexts> texts = read_probed_texts(weights.tokenize(), source, documents);
    weights.encode(documents, only, [&](Index run, SparseCodes codes) {
      ProbedRun& answer = answers[only ? 0 : run];
      answer.texts = texts;
      answer.codes.add(std::move(codes));
    });
  }
  return answers;
}

JobCost probe_cost(LiveModel& model, const PromptSource& source, const std::function<Machine(Precision)>& machine) {
  JobCost cost;
  for (const RunModel& weights : model.models()) {
    Ragged<TokenId> documents;
    read_probed_texts(weights.tokenize(), source, documents);
    weights.add_encoding_cost(documents.total(), machine(weights.precision()), cost);
  }
  return cost;
}

std::deque<ProbedRun> probe_by_motifs(LiveModel& model, const PromptSource& source, std::optional<Index> only) {
  std::deque<ProbedRun> answers;
  for (LiveRun& run : model.runs()) {
    if (only && &run != &model.runs()[*only]) continue;
    const RunMotifs& motifs = run.motifs(model.settings().moved);
    Ragged<TokenId> documents;
    ProbedRun& answer = answers.emplace_back(&run, read_probed_texts(motifs.tokenize, source, documents));
    for_each_batch(documents, predicted_at_once,
                   [&](const Ragged<TokenId>& batch) { answer.codes.add(motifs.predictor.predict(batch)); });
  }
  return answers;
}

}  // namespace mechgraph
