#include "features/graphs/events.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "parallel/partition.hpp"

namespace mechgraph {
namespace {

constexpr auto stronger = [](const Event& a, const Event& b) {
  return a.value != b.value ? a.value > b.value : a.position < b.position;
};

struct PlacedActivation {
  Index position;
  Activation activation;
};

}  // namespace

void EventFinder::add(Event activation, Index max_events) {
  if (++nonzeros_ <= max_events) {
    strongest_.push_back(activation);
    if (nonzeros_ == max_events) std::ranges::make_heap(strongest_, stronger);
    return;
  }
  const float weakest = strongest_.front().value;
  if (activation.value < weakest) return;
  if (activation.value > weakest) {
    std::ranges::pop_heap(strongest_, stronger);
    strongest_.back() = activation;
    std::ranges::push_heap(strongest_, stronger);
  }
  dropped_ties_ = strongest_.front().value == weakest ? dropped_ties_ + 1 : 0;
}

std::vector<Event> EventFinder::take_events(double percentile) {
  std::vector<Event> events = std::move(strongest_);
  if (events.empty()) return events;
  std::ranges::sort(events, stronger);
  const Index allowed = nonzeros_ - 1 - static_cast<Index>(std::floor((nonzeros_ - 1) * percentile / 100));
  if (std::ssize(events) + dropped_ties_ > allowed) {
    // The first value past the allowance is no event, nor is any that equals it.
    const float cut = events[std::min(allowed, std::ssize(events) - 1)].value;
    std::erase_if(events, [cut](const Event& event) { return event.value <= cut; });
  }
  std::ranges::sort(events, {}, &Event::position);
  return events;
}

std::vector<FeatureGraph> find_events(const Communicator& comm, const Activations& activations,
                                      const GraphSettings& settings) {
  const Index tokens = activations.manifest().total().tokens;
  const BlockPartition partition{activations.manifest().d_sae, comm.size()};
  const Range mine = partition.range(comm.rank());
  std::vector<EventFinder> finders(mine.size());
  std::vector<std::vector<PlacedActivation>> parcels(comm.size());
  Progress progress("events", "tokens", tokens);
  activations.scan([&](const Slice& slice) {
    for (std::vector<PlacedActivation>& parcel : parcels) parcel.clear();
    for (Index i = 0; i < slice.codes.rows(); ++i) {
      for (const Activation& activation : slice.codes[i]) {
        parcels[partition.owner(activation.feature)].push_back({slice.first_position + i, activation});
      }
    }
    for (const std::vector<PlacedActivation>& parcel : comm.exchange(parcels)) {
      for (const auto& [position, activation] : parcel) {
        finders[activation.feature - mine.begin].add({position, activation.value}, settings.max_events);
      }
    }
    progress.update(slice.first_position);
  });

  std::vector<FeatureGraph> graphs(mine.size());
#pragma omp parallel for schedule(dynamic, 64)
  for (Index i = 0; i < mine.size(); ++i) {
    graphs[i] = {static_cast<FeatureId>(mine.begin + i), static_cast<double>(finders[i].nonzeros()) / tokens,
                 finders[i].take_events(settings.percentile)};
  }
  return graphs;
}

}  // namespace mechgraph
