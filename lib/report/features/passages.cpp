#include "report/features/passages.hpp"

#include <fmt/ranges.h>

#include <map>

#include "features/graphs/deal.hpp"
#include "features/graphs/excerpts.hpp"

namespace mechgraph {
namespace {

constexpr Index strongest_shown = 10;
constexpr Index most_context_radius = 20;

Passage passage_at(Index position, Index interval, const Excerpts& excerpts, Index radius) {
  const Window window = excerpts.window(position, radius);
  return {
      {{window.tokens.begin(), window.tokens.end()}, std::vector<float>(window.tokens.size()), window.center, position},
      interval};
}

std::vector<Passage> strongest_windows(std::vector<Event> events, const Excerpts& excerpts, Index radius) {
  std::ranges::stable_sort(events, std::greater(), &Event::value);
  std::vector<Passage> found;
  for (auto event = events.begin(); event != events.end() && std::ssize(found) < strongest_shown; ++event) {
    Passage passage = passage_at(event->position, interval_count, excerpts, radius);
    if (std::ranges::count(found, passage.tokens, &Passage::tokens) == 0) found.push_back(std::move(passage));
  }
  return found;
}

/// Collective. Their tokens, without the activations on them.
Passages cut_passages(const Communicator& comm, const Activations& activations, const RunReader& run, Range rows,
                      Index radius) {
  struct Drawn {
    Index feature, interval, position;
  };
  std::vector<FeatureGraph> mine;
  std::vector<Drawn> drawn;
  comm.agree([&] {
    mine = run.graphs.read_events(rows);
    if (!run.profiles) return;
    run.profiles->for_each(column(mine, &FeatureGraph::id), [&](Index feature, const Profile& profile) {
      for (Index interval = 0; interval < interval_count; ++interval) {
        for (const Event& event : profile.intervals.at(interval).drawn)
          drawn.push_back({feature, interval, event.position});
      }
    });
  });
  std::vector<Index> positions = event_positions(mine);
  for (const Drawn& each : drawn) positions.push_back(each.position);
  const Excerpts excerpts(comm, activations, std::move(positions), radius);

  Passages passages;
  for (const FeatureGraph& graph : mine)
    passages.features.push_back({strongest_windows(graph.events, excerpts, radius)});
  for (const auto& [feature, interval, position] : drawn)
    passages.features[feature].contexts.push_back(passage_at(position, interval, excerpts, radius));
  for (Passages::OfFeature& feature : passages.features)
    std::ranges::stable_sort(feature.contexts, {}, &Passage::position);
  return passages;
}

void add_sources(Passages& passages, SourceFile& sources) {
  std::vector<Passage*> all;
  for (Passages::OfFeature& feature : passages.features) {
    for (Passage& passage : feature.contexts) all.push_back(&passage);
  }
  std::ranges::sort(all, {}, &Passage::position);
  std::map<std::vector<std::int32_t>, Index> known;
  for (Passage* passage : all) {
    const SourceFile::Entry source = sources.at(passage->position);
    passage->document = source.number;
    passage->origin = known.try_emplace({source.labels.begin(), source.labels.end()}, known.size()).first->second;
    if (passage->origin < std::ssize(passages.origins)) continue;
    std::vector<std::string> values;
    for (const std::int32_t label : source.labels) {
      if (label >= 0) values.push_back(sources.table().labels[label].value);
    }
    // The file comes last, before the document's number.
    if (!values.empty()) std::ranges::rotate(values, values.begin() + 1);
    passages.origins.push_back(fmt::to_string(fmt::join(values, ", ")));
  }
}

}  // namespace

void Histogram::add(float value) {
  while (value >= bin_width * std::ssize(counts)) {
    for (std::size_t i = 1; i < counts.size(); ++i) counts.at(i / 2) += std::exchange(counts.at(i), 0);
    bin_width *= 2;
  }
  ++counts.at(static_cast<std::size_t>(std::max(value, 0.0F) / bin_width));
}

Passages find_passages(const Communicator& comm, const Activations& activations, const RunReader& run, Range rows) {
  const Index radius = std::min(run.settings.graph.window, most_context_radius);
  Passages passages = cut_passages(comm, activations, run, rows, radius);
  comm.agree([&] {
    if (run.sources) add_sources(passages, *run.sources);
  });

  struct Filling {
    Passages::OfFeature* feature = nullptr;
    /// Its contexts before this one end before the activations that are still to come.
    std::size_t next = 0;
  };
  std::vector<Filling> by_id(activations.manifest().d_sae);
  for (Index row = rows.begin; row < rows.end; ++row)
    by_id.at(run.feature_ids[row]).feature = &passages.features[row - rows.begin];
  const std::vector<Index> lasts = comm.all_gather_value<Index>(rows.size() == 0 ? -1 : run.feature_ids[rows.end - 1]);
  std::vector<int> owners;
  for (int rank = 0; rank < comm.size(); ++rank) owners.resize(std::max(lasts[rank] + 1, std::ssize(owners)), rank);
  owners.resize(by_id.size());

  const auto add = [&](const Firing& firing) {
    auto& [feature, next] = by_id[firing.feature];
    if (feature == nullptr) return;
    const auto [position, value] = firing.event;
    feature->histogram.add(value);
    std::vector<Passage>& contexts = feature->contexts;
    while (next < contexts.size() && contexts[next].position + radius < position) ++next;
    for (std::size_t i = next; i < contexts.size() && contexts[i].position - radius <= position; ++i) {
      const Index at = position - contexts[i].position + contexts[i].center;
      if (at >= 0 && at < std::ssize(contexts[i].values)) contexts[i].values[at] = value;
    }
  };
  deal_activations(comm, activations, {}, [&](FeatureId feature) { return owners[feature]; }, add);
  return passages;
}

}  // namespace mechgraph
