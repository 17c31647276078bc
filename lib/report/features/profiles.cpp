#include "report/features/profiles.hpp"

#include "features/graphs/deal.hpp"
#include "features/graphs/excerpts.hpp"

namespace mechgraph {
namespace {

Profile strongest_windows(std::vector<Event> events, const Excerpts& excerpts, Index radius, Index count) {
  std::ranges::stable_sort(events, std::greater(), &Event::value);
  Profile profile;
  for (auto event = events.begin(); event != events.end() && std::ssize(profile.contexts) < count; ++event) {
    const Window window = excerpts.window(event->position, radius);
    const auto repeats = [&](const Context& context) { return std::ranges::equal(context.tokens, window.tokens); };
    if (std::ranges::any_of(profile.contexts, repeats)) continue;
    profile.contexts.push_back(
        {{{window.tokens.begin(), window.tokens.end()}, std::vector<float>(window.tokens.size()), window.center},
         event->position});
  }
  return profile;
}

}  // namespace

void Histogram::add(float value) {
  while (value >= bin_width * std::ssize(counts)) {
    for (std::size_t i = 1; i < counts.size(); ++i) counts.at(i / 2) += std::exchange(counts.at(i), 0);
    bin_width *= 2;
  }
  ++counts.at(static_cast<std::size_t>(std::max(value, 0.0F) / bin_width));
}

std::vector<Profile> profile_features(const Communicator& comm, const Activations& activations,
                                      const std::vector<FeatureGraph>& mine, Index radius, Index contexts) {
  const Excerpts excerpts(comm, activations, mine, radius);
  std::vector<Profile> profiles;
  std::vector<Profile*> by_feature(activations.manifest().d_sae);
  profiles.reserve(mine.size());
  for (const FeatureGraph& graph : mine)
    by_feature.at(graph.id) = &profiles.emplace_back(strongest_windows(graph.events, excerpts, radius, contexts));

  const std::vector<Index> lasts = comm.all_gather_value<Index>(mine.empty() ? -1 : mine.back().id);
  std::vector<int> owners;
  for (int rank = 0; rank < comm.size(); ++rank) owners.resize(std::max(lasts[rank] + 1, std::ssize(owners)), rank);
  owners.resize(by_feature.size());
  const auto add = [&](FeatureId feature, Event activation, std::uint64_t /*hash*/) {
    if (by_feature[feature] == nullptr) return;
    by_feature[feature]->histogram.add(activation.value);
    for (Profile::PlacedContext& context : by_feature[feature]->contexts) {
      const Index at = activation.position - context.position + context.center;
      if (at >= 0 && at < std::ssize(context.values)) context.values[at] = activation.value;
    }
  };
  deal_activations(comm, activations, {}, [&](FeatureId feature) { return owners[feature]; }, add);
  return profiles;
}

}  // namespace mechgraph
