#include "features/graphs/events.hpp"

#include <cmath>

#include "features/graphs/deal.hpp"
#include "features/graphs/stratified.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

constexpr auto stronger = [](const Event& a, const Event& b) {
  return a.value != b.value ? a.value > b.value : a.position < b.position;
};

// This function and the next set the graphs' events, and put the count of nonzeros in place of the fraction.

void keep_strongest(const Communicator& comm, const Activations& activations, const GraphSettings& settings,
                    std::vector<FeatureGraph>& graphs) {
  std::vector<EventFinder> finders(graphs.size());
  deal_by_block(comm, activations, {},
                [&](Index i, const Firing& firing) { finders[i].add(firing.event, settings.max_events); });
#pragma omp parallel for schedule(dynamic, 64)
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    graphs[i].fraction = finders[i].nonzeros();
    graphs[i].events = finders[i].take_events(settings.percentile);
  }
}

void draw_from_strata(const Communicator& comm, const Activations& activations, const GraphSettings& settings,
                      std::vector<FeatureGraph>& graphs) {
  std::vector<PercentileFinder> finders(graphs.size());
  for (int pass = 0; pass < PercentileFinder::passes; ++pass) {
    deal_by_block(comm, activations, {}, [&](Index i, const Firing& firing) { finders[i].add(firing.event.value); });
    for (PercentileFinder& finder : finders) finder.end_pass(settings.percentile);
  }
  std::vector<StratifiedSampler> samplers;
  samplers.reserve(finders.size());
  for (const PercentileFinder& finder : finders) samplers.emplace_back(finder.threshold(), finder.highest());
  deal_by_block(comm, activations, settings.window, [&](Index i, const Firing& firing) {
    samplers[i].add(firing.event, firing.window_hash, settings.max_events);
  });
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    graphs[i].fraction = finders[i].nonzeros();
    graphs[i].events = samplers[i].events();
  }
}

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
  events.shrink_to_fit();
  return events;
}

std::vector<FeatureGraph> find_events(const Communicator& comm, const Activations& activations,
                                      const GraphSettings& settings) {
  const Range mine = BlockPartition{activations.manifest().d_sae, comm.size()}.range(comm.rank());
  std::vector<FeatureGraph> graphs(mine.size());
  (settings.sampling == Sampling::top ? keep_strongest : draw_from_strata)(comm, activations, settings, graphs);
  const Index tokens = std::max<Index>(activations.tokens(), 1);
  for (Index i = 0; i < mine.size(); ++i) {
    graphs[i].id = static_cast<FeatureId>(mine.begin + i);
    graphs[i].fraction /= tokens;
  }
  return graphs;
}

}  // namespace mechgraph
