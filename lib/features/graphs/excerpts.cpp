#include "features/graphs/excerpts.hpp"

#include "base/progress.hpp"

namespace mechgraph {

Excerpts::Excerpts(const Communicator& comm, const Activations& activations, const PositionSet& positions,
                   Index radius) {
  const std::vector<Index> events = positions.rising();
  auto event = events.begin();
  Index position = 0;
  Index document = -1;
  bool in_run = false;
  Progress progress("windows", "tokens", activations.manifest().total().tokens);
  activations.scan_tokens([&](const Slice& slice) {
    const std::vector<Index> starts = comm.all_gather(slice.document_starts);
    auto start = starts.begin();
    for (const TokenId token : comm.all_gather(slice.tokens)) {
      while (event != events.end() && *event < position - radius) ++event;
      const bool near_event = event != events.end() && *event <= position + radius;
      const bool starts_document = start != starts.end() && *start == position;
      if (starts_document) {
        ++start;
        ++document;
      }
      if (near_event && (starts_document || !in_run)) start_run(position, document);
      if (near_event) runs_.values.push_back(token);
      in_run = near_event;
      ++position;
    }
    progress.update(position);
  });
  runs_.end_row();
}

void Excerpts::start_run(Index position, Index document) {
  if (!run_starts_.empty()) runs_.end_row();
  run_starts_.push_back(position);
  run_documents_.push_back(document);
}

Window Excerpts::window(Index position, Index radius) const {
  const Index run = std::ranges::upper_bound(run_starts_, position) - run_starts_.begin() - 1;
  const Index center = position - run_starts_[run];
  const Index first = std::max<Index>(center - radius, 0);
  const Index end = std::min(center + radius + 1, runs_.range(run).size());
  return {runs_[run].subspan(first, end - first), center - first, run_documents_[run]};
}

std::vector<Window> Excerpts::windows(const FeatureGraph& graph, Index radius) const {
  std::vector<Window> all;
  all.reserve(graph.events.size());
  for (const Event& event : graph.events) all.push_back(window(event.position, radius));
  return all;
}

}  // namespace mechgraph
