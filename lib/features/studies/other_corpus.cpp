#include "features/studies/other_corpus.hpp"

#include "features/graphs/events.hpp"
#include "features/pipeline/pass.hpp"

namespace mechgraph {

Activations collect_beside(const StudiedRun& studied, const std::string& name, CorpusSettings corpus,
                           const DeviceMaker& device) {
  RunSettings settings = studied.origin;
  settings.activations.clear();
  settings.corpus = std::move(corpus);
  // A run with a health check has had it on text that suits the dictionary, so it does not bind on other text.
  if (studied.run.summary.health) settings.health_check = false;
  const Path folder = RunFolder{RunFolder{}.studies() / name}.activations();
  Output& out = *studied.out;
  CheckedTexts texts;
  const LocatedInputs inputs(studied.comm, settings, texts);
  if (!out.due({collection_stage(out, folder, inputs.fingerprint())}).empty()) {
    CollectionPass pass(studied.comm, {&inputs}, device(settings.compute.precision));
    pass.check_health(0);
    pass.add(0, out, folder);
    pass.collect();
  }
  Activations collected(studied.comm, out.folder() / folder);
  studied.comm.agree([&] {
    if (collected.vocabulary() == studied.run.graphs.vocabulary()) return;
    bad_input("the tokens of the model {} are not those of the run's vocabulary.json", studied.origin.model.name);
  });
  return collected;
}

OtherCorpus::OtherCorpus(const StudiedRun& studied, Activations activations)
    : subject_(&studied), activations_(std::move(activations)) {
  const RunSettings& settings = studied.run.settings;
  for (FeatureGraph& graph : find_events(studied.comm, activations_, settings.graph)) {
    if (graph.fraction > 0) ++active_;
    if (std::ranges::binary_search(studied.run.feature_ids, graph.id) &&
        is_eligible({graph.fraction, std::ssize(graph.events)}, settings.select, settings.graph.least_events())) {
      eligible_rows_.push_back(studied.run.row_of(graph.id));
      eligible_.push_back(std::move(graph));
    }
  }
  eligible_rows_ = studied.comm.all_gather(eligible_rows_);
  active_ = studied.comm.sum(active_);
}

std::vector<FeatureGraph> OtherCorpus::graphs(const std::vector<Index>& rows) const {
  const GraphSettings& settings = subject_->run.settings.graph;
  std::vector<FeatureGraph> graphs;
  std::ranges::copy_if(eligible_, std::back_inserter(graphs), [&](const FeatureGraph& graph) {
    return std::ranges::binary_search(rows, subject_->run.row_of(graph.id));
  });
  fill_graphs(graphs, Excerpts(subject_->comm, activations_, graphs, settings.window), activations_, settings);
  return graphs;
}

}  // namespace mechgraph
