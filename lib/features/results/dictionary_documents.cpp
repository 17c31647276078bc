#include "features/results/dictionary_documents.hpp"

#include "base/shown_path.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

Facts spliced_facts(const SplicedScores& spliced) {
  return {
      {"loss", fmt::format("{} recovered: the model has {}, with the dictionary spliced in {}, and with zeros there {}",
                           percentage(spliced.loss_recovered), figure(spliced.clean_loss), figure(spliced.spliced_loss),
                           figure(spliced.ablated_loss))},
      {"KL", fmt::format("{} with the dictionary, {} with zeros, on {} tokens", figure(spliced.spliced_kl),
                         figure(spliced.ablated_kl), with_commas(spliced.tokens))}};
}

Document one_training_document(const TrainingRecord& record, const Path& folder) {
  Document document;
  document.facts({{"trained", fmt::format("{}: {} features, on {} tokens", shown_path(folder),
                                          with_commas(record.latents), with_commas(record.training_tokens))}});
  if (const Index dead = record.dead_latents.value_or(0); dead > 0)
    document.facts({{"dead", fmt::format("{} features never fired in the last pass", with_commas(dead))}});
  document.facts({{"held out", fmt::format("on {} tokens, {} features fire on each (L0), with explained variance {}",
                                           with_commas(record.held_out_tokens), figure(record.l0, 1),
                                           figure(record.explained_variance))}});
  if (record.held_out_outliers > 0) {
    document.facts(
        {{"outliers",
          fmt::format("{} of those are far above the median norm. Such tokens are neither trained on nor scored",
                      with_commas(record.held_out_outliers))}});
  }
  if (record.spliced) document.facts(spliced_facts(*record.spliced));
  return document;
}

}  // namespace

Document training_document(const std::vector<TrainedDictionary>& trained, const Path& folder) {
  const TrainedDictionary& first = trained.front();
  if (!first.name) return one_training_document(first, folder);
  Table table{{"on held-out text", "features", "L0", "explained variance", "loss recovered", "KL", "outlier tokens",
               "dead in the last pass"}};
  for (const TrainedDictionary& each : trained) {
    table.push_back({each.name.value_or(""), with_commas(each.latents), figure(each.l0, 1),
                     figure(each.explained_variance), each.spliced ? figure(each.spliced->loss_recovered) : "",
                     each.spliced ? figure(each.spliced->spliced_kl) : "", with_commas(each.held_out_outliers),
                     each.dead_latents ? with_commas(*each.dead_latents) : ""});
  }
  return Document()
      .facts({{"trained", fmt::format("{}: {} dictionaries, on {} tokens", shown_path(folder), trained.size(),
                                      with_commas(first.training_tokens))}})
      .linked_table(without_empty_columns(with_room_for_links(table)));
}

Document evaluation_document(const DictionaryEvaluation& evaluation) {
  const std::string trained = evaluation.trained_tokens ? fmt::format("{} were trained on, and are left out",
                                                                      with_commas(*evaluation.trained_tokens))
                                                        : "it is not known which were trained on";
  return Document()
      .facts(
          {{"dictionary", shown_description(evaluation.dictionary)},
           {"corpus", fmt::format("{} tokens; {}", with_commas(evaluation.corpus_tokens), trained)},
           {"sample", fmt::format("{} tokens, with L0 {}, explained variance {} and {} features that never fired there",
                                  with_commas(evaluation.tokens), figure(evaluation.l0, 1),
                                  figure(evaluation.explained_variance), with_commas(evaluation.silent_latents))}})
      .facts(spliced_facts(evaluation.spliced))
      .warning(evaluation.health.passed ? "" : "the dictionary FAILED the health check");
}

}  // namespace mechgraph
