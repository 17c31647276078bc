#include "features/graphs/build.hpp"

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/graphs/cooccurrence.hpp"
#include "features/graphs/events.hpp"
#include "features/graphs/roles.hpp"

namespace mechgraph {
namespace {

/// Collective. `mine` has the events of this rank's block of the dictionary.
std::vector<Verdict> select_among(const Communicator& comm, const std::vector<FeatureGraph>& mine,
                                  const SelectSettings& select, Index min_events) {
  std::vector<Candidate> candidates;
  candidates.reserve(mine.size());
  for (const FeatureGraph& graph : mine) candidates.push_back({graph.fraction, std::ssize(graph.events)});
  std::vector<Verdict> verdicts = select_features(comm.all_gather(candidates), select, min_events);

  const Index selected = std::ranges::count(verdicts, Verdict::selected);
  comm.on_root([&] {
    if (selected > 0) return;
    bad_input(
        "no feature is eligible: {}. Use more text, widen select.min-fraction and select.max-fraction, or lower "
        "graph.min-events or graph.percentile",
        describe_selection(verdicts));
  });
  if (select.count && selected < *select.count) {
    warn(fmt::format("select.count is {}, but only {} features are eligible; all of those are taken",
                     with_commas(*select.count), with_commas(selected)));
  }
  return verdicts;
}

}  // namespace

void fill_graphs(std::span<FeatureGraph> graphs, const Excerpts& excerpts, const Activations& activations,
                 const GraphSettings& settings) {
  const TokenFrequencies frequencies{activations.token_counts(), activations.tokens()};
#pragma omp parallel
  {
    Tally<Node> tally(std::ssize(frequencies.counts));
    Tally<WeightedToken> weighted(std::ssize(frequencies.counts));
#pragma omp for schedule(dynamic, 16)
    for (FeatureGraph& graph : graphs) {
      const std::vector<Window> windows = excerpts.windows(graph, settings.window);
      graph.nodes = commonest_tokens(windows, settings.top_tokens, tally);
      graph.edges = cooccurrence_edges(windows, graph.nodes, settings.min_cooccurrence, tally);
      graph.roles = role_edges(windows, event_weights(graph.events, settings.weight_power), frequencies, weighted);
    }
  }
}

std::vector<FeatureGraph> BuiltGraphs::edges_of(Range rows) const {
  std::vector<FeatureGraph> graphs(rows.size());
#pragma omp parallel
  {
    Tally<Node> tally(vocabulary_size);
#pragma omp for schedule(dynamic, 16)
    for (Index row = rows.begin; row < rows.end; ++row) {
      graphs[row - rows.begin].edges = cooccurrence_edges(excerpts.windows(mine[row], settings.window), mine[row].nodes,
                                                          settings.min_cooccurrence, tally);
    }
  }
  return graphs;
}

BuiltGraphs build_graphs(const Communicator& comm, const Activations& activations, const SelectSettings& select,
                         const GraphSettings& settings, const std::function<void(Index)>& approve) {
  std::vector<FeatureGraph> mine = find_events(comm, activations, settings);
  const std::vector<Verdict> verdicts = select_among(comm, mine, select, settings.least_events());
  if (approve) comm.agree([&] { approve(std::ranges::count(verdicts, Verdict::selected)); });
  std::erase_if(mine, [&](const FeatureGraph& graph) { return verdicts[graph.id] != Verdict::selected; });
  Excerpts excerpts(comm, activations, mine, settings.window);

  std::vector<Index> edge_counts;
  Progress progress("graphs", "features", std::ssize(mine));
  for (Index first = 0; first < std::ssize(mine); first += graphs_per_batch) {
    const std::span batch = std::span(mine).subspan(first, std::min(graphs_per_batch, std::ssize(mine) - first));
    fill_graphs(batch, excerpts, activations, settings);
    for (FeatureGraph& graph : batch) edge_counts.push_back(std::ssize(std::exchange(graph.edges, {})));
    progress.advance(std::ssize(batch));
  }
  return {std::move(mine), std::move(edge_counts),
          verdicts,        std::move(excerpts),
          settings,        std::ssize(activations.token_counts())};
}

}  // namespace mechgraph
