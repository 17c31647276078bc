#include "features/graphs/build.hpp"

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "features/graphs/cooccurrence.hpp"
#include "features/graphs/events.hpp"
#include "features/graphs/roles.hpp"

namespace mechgraph {

void fill_graphs(std::vector<FeatureGraph>& graphs, const Excerpts& excerpts, const Activations& activations,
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

BuiltGraphs build_graphs(const Communicator& comm, const Activations& activations, const SelectSettings& select,
                         const GraphSettings& settings) {
  BuiltGraphs built{find_events(comm, activations, settings)};
  std::vector<Candidate> candidates;
  candidates.reserve(built.mine.size());
  for (const FeatureGraph& graph : built.mine) candidates.push_back({graph.fraction, std::ssize(graph.events)});
  built.verdicts = select_features(comm.all_gather(candidates), select, settings.min_events);

  const Index selected = std::ranges::count(built.verdicts, Verdict::selected);
  comm.on_root([&] {
    if (selected > 0) return;
    bad_input(
        "no feature is eligible: {}. Use more text, widen select.min-fraction and select.max-fraction, or lower "
        "graph.min-events or graph.percentile",
        describe_selection(built.verdicts));
  });
  if (select.count && selected < *select.count) {
    warn(fmt::format("select.count is {}, but only {} features are eligible; all of those are taken",
                     with_commas(*select.count), with_commas(selected)));
  }
  std::erase_if(built.mine, [&](const FeatureGraph& graph) { return built.verdicts[graph.id] != Verdict::selected; });
  fill_graphs(built.mine, Excerpts(comm, activations, built.mine, settings.window), activations, settings);
  return built;
}

}  // namespace mechgraph
