#include "report/features/passages.hpp"

#include <fmt/ranges.h>

#include <map>

#include "features/graphs/deal.hpp"

namespace mechgraph {
namespace {

constexpr Index strongest_shown = 10;
constexpr Index most_context_radius = 20;

void add_strongest(std::vector<Event> events, const Passages& passages, std::vector<Passage>& contexts) {
  std::ranges::stable_sort(events, std::greater(), &Event::value);
  std::vector<std::span<const TokenId>> taken;
  for (auto event = events.begin(); event != events.end() && std::ssize(taken) < strongest_shown; ++event) {
    const std::span<const TokenId> tokens = passages.excerpts.window(event->position, passages.radius).tokens;
    if (std::ranges::any_of(taken, [&](const auto& other) { return std::ranges::equal(other, tokens); })) continue;
    taken.push_back(tokens);
    contexts.push_back({*event, interval_count});
  }
  std::ranges::stable_sort(contexts, {}, [](const Passage& passage) { return passage.center.position; });
  contexts.shrink_to_fit();
}

void add_motif_examples(const RunReader& run, Range rows, std::vector<Passages::OfFeature>& features,
                        PositionSet& positions) {
  for (Index first = 0; first < rows.size(); first += graphs_per_batch) {
    const auto ids =
        std::span(run.feature_ids).subspan(rows.begin + first, std::min(graphs_per_batch, rows.size() - first));
    for (Index i = first; const ScoredMotif& motif : run.motifs.value().read_each(ids)) {
      for (const MotifExample& example : motif.examples) {
        features[i].contexts.push_back({example.event, motif_example});
        positions.add(example.event.position);
      }
      ++i;
    }
  }
}

/// Collective. The contexts' places and tokens, without the activations on them.
Passages cut_passages(const Communicator& comm, const Activations& activations, const RunReader& run, Range rows) {
  std::vector<Passages::OfFeature> features(rows.size());
  PositionSet positions;
  comm.agree([&] {
    run.graphs.for_each_batch(rows, {.events = true}, [&](const auto& batch) { positions.add_events(batch); });
    if (run.motifs) add_motif_examples(run, rows, features, positions);
    if (!run.profiles) return;
    run.profiles->for_each(std::span(run.feature_ids).subspan(rows.begin, rows.size()),
                           [&](Index i, const Profile& profile) {
                             for (std::int32_t interval = 0; interval < interval_count; ++interval) {
                               for (const Event& event : profile.intervals.at(interval).drawn) {
                                 features[i].contexts.push_back({event, interval});
                                 positions.add(event.position);
                               }
                             }
                           });
  });
  const Index radius = std::min(run.settings.graph.window, most_context_radius);
  Passages passages{Excerpts(comm, activations, positions, radius), radius, radius, std::move(features)};
  comm.agree([&] {
    Index first = 0;
    run.graphs.for_each_batch(rows, {.events = true}, [&](const std::vector<FeatureGraph>& batch) {
#pragma omp parallel for schedule(dynamic, 16)
      for (Index i = 0; i < std::ssize(batch); ++i)
        add_strongest(batch[i].events, passages, passages.features[first + i].contexts);
      first += std::ssize(batch);
    });
  });
  return passages;
}

/// Collective.
void widen_strongest(const Communicator& comm, const Activations& activations, Index radius, Passages& passages) {
  PositionSet chosen;
  for (const Passages::OfFeature& feature : passages.features) {
    for (const Passage& passage : feature.contexts) chosen.add(passage.center.position);
  }
  passages.excerpts = Excerpts(comm, activations, chosen, radius);
  passages.strongest_radius = radius;
}

void add_sources(Passages& passages, SourceFile& sources) {
  std::vector<Passage*> all;
  for (Passages::OfFeature& feature : passages.features) {
    for (Passage& passage : feature.contexts) all.push_back(&passage);
  }
  std::ranges::sort(all, {}, [](const Passage* passage) { return passage->center.position; });
  std::map<std::vector<std::int32_t>, std::int32_t> known;
  for (Passage* passage : all) {
    const SourceFile::Entry source = sources.at(passage->center.position);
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

Passages find_passages(const Communicator& comm, const Activations& activations, const RunReader& run, Range rows,
                       Index strongest_radius) {
  Passages passages = cut_passages(comm, activations, run, rows);
  if (strongest_radius > passages.radius) widen_strongest(comm, activations, strongest_radius, passages);
  comm.agree([&] {
    if (run.sources) add_sources(passages, *run.sources);
  });

  struct Filling {
    Passages::OfFeature* feature = nullptr;
    /// The feature's contexts before this one end before the activations that are still to come.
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
    const std::vector<Passage>& contexts = feature->contexts;
    while (next < contexts.size() && contexts[next].center.position + passages.strongest_radius < position) ++next;
    if (next < contexts.size() && contexts[next].center.position - passages.strongest_radius <= position)
      feature->nearby.push_back(firing.event);
  };
  deal_activations(comm, activations, {}, [&](FeatureId feature) { return owners[feature]; }, add);
  return passages;
}

Index count_held_tokens(const Communicator& comm, const Passages& passages, Index tokens) {
  // Each rank counts within one block of the corpus.
  const BlockPartition blocks{tokens, comm.size()};
  std::vector<std::vector<Range>> parcels(comm.size());
  for (const Passages::OfFeature& feature : passages.features) {
    for (const Passage& passage : feature.contexts) {
      const Window window = passages.window(passage);
      const Index first = passage.center.position - window.center;
      const Range positions{first, first + std::ssize(window.tokens)};
      for (int rank = blocks.owner(first); rank <= blocks.owner(positions.end - 1); ++rank)
        parcels[rank].push_back(positions);
    }
  }
  const Range mine = blocks.range(comm.rank());
  std::vector<bool> is_held(mine.size());
  for (const std::vector<Range>& parcel : comm.exchange(parcels)) {
    for (const auto [begin, end] : parcel) {
      for (Index at = std::max(begin, mine.begin); at < std::min(end, mine.end); ++at) is_held[at - mine.begin] = true;
    }
  }
  return comm.sum(std::count(is_held.begin(), is_held.end(), true));
}

}  // namespace mechgraph
