#include "attribute/pipeline/spread_rows.hpp"

#include "base/progress.hpp"
#include "engine/attribution_graph/row_sweep.hpp"

namespace mechgraph {
namespace {

/// Collective. Gives the root's sweep the rows of all ranks.
void gather_rows(const Communicator& comm, const std::vector<Index>& targets, std::vector<EdgeRow> rows,
                 std::optional<RowSweep>& sweep) {
  // Each target, and the length of its row.
  std::vector<std::vector<Index>> headers(comm.size());
  std::vector<EdgeRow> edges(comm.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (sweep) {
      sweep->set_row(targets[i], std::move(rows[i]));
      continue;
    }
    headers.front().insert(headers.front().end(), {targets[i], std::ssize(rows[i])});
    edges.front().insert(edges.front().end(), rows[i].begin(), rows[i].end());
  }
  headers = comm.exchange(headers);
  edges = comm.exchange(edges);
  for (int rank = 0; rank < comm.size() && sweep; ++rank) {
    auto next = edges[rank].begin();
    for (std::size_t i = 0; i < headers[rank].size(); i += 2) {
      sweep->set_row(headers[rank][i], {next, next + headers[rank][i + 1]});
      next += headers[rank][i + 1];
    }
  }
}

}  // namespace

std::optional<AttributionGraph> spread_rows(const Communicator& comm, const ReplacementModel& model,
                                            const PromptTrace& trace, std::optional<Index> most_features,
                                            bool shows_progress) {
  const Index layers = trace.graph.layers;
  const EdgeWeights weights = comm.agreed([&] { return EdgeWeights(model, trace); });
  std::optional<RowSweep> sweep;
  if (comm.is_root()) sweep.emplace(trace.graph, most_features);
  // A row costs about as much as its layer is high.
  std::optional<Progress> progress;
  if (shows_progress) progress.emplace("edges", "steps", layers * (layers + 1) / 2);
  for (Index layer = layers; layer >= 0; --layer) {
    comm.stop_if_requested();
    const Ragged<Index> batches = weights.cut(comm.from_root([&] { return sweep.value().start_layer(layer); }));
    Ragged<Index> mine;
    for (Index i = comm.rank(); i < batches.rows(); i += comm.size()) mine.push_back(batches[i]);
    gather_rows(comm, mine.values, comm.agreed([&] { return weights.rows(mine); }), sweep);
    if (progress) progress->advance(layer < layers ? layer + 1 : 0);
  }
  if (!sweep) return std::nullopt;
  return std::move(*sweep).finish();
}

}  // namespace mechgraph
