#include "features/graphs/excerpts.hpp"

#include "base/progress.hpp"

namespace mechgraph {

Excerpts::Excerpts(const Communicator& comm, const Activations& activations, const std::vector<FeatureGraph>& graphs,
                   Index radius)
    : radius_(radius) {
  std::vector<Index> events;
  for (const FeatureGraph& graph : graphs) {
    for (const Event& event : graph.events) events.push_back(event.position);
  }
  std::ranges::sort(events);

  auto event = events.begin();
  Index position = 0;
  bool in_run = false;
  Progress progress("windows", "tokens", activations.manifest().total().tokens);
  activations.scan_tokens([&](const Slice& slice) {
    const std::vector<Index> starts = comm.all_gather(slice.document_starts);
    auto start = starts.begin();
    for (const TokenId token : comm.all_gather(slice.tokens)) {
      while (event != events.end() && *event < position - radius) ++event;
      const bool near_event = event != events.end() && *event <= position + radius;
      const bool starts_document = start != starts.end() && *start == position;
      if (starts_document) ++start;
      if (near_event && (starts_document || !in_run)) start_run(position);
      if (near_event) runs_.values.push_back(token);
      in_run = near_event;
      ++position;
    }
    progress.update(position);
  });
  runs_.end_row();
}

void Excerpts::start_run(Index position) {
  if (!run_starts_.empty()) runs_.end_row();
  run_starts_.push_back(position);
}

Window Excerpts::window(Index position) const {
  const Index run = std::ranges::upper_bound(run_starts_, position) - run_starts_.begin() - 1;
  const Index center = position - run_starts_[run];
  const Index first = std::max<Index>(center - radius_, 0);
  const Index end = std::min(center + radius_ + 1, runs_.range(run).size());
  return {runs_[run].subspan(first, end - first), center - first};
}

}  // namespace mechgraph
