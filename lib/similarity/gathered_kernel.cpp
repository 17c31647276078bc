#include "similarity/gathered_kernel.hpp"

#include "base/progress.hpp"
#include "parallel/partition.hpp"

namespace mechgraph {

GatheredKernel gather_kernel(const Communicator& comm, const CosineKernel& kernel, Index block) {
  const Index n = kernel.size();
  const BlockCyclicPartition layout{n, block, comm.size()};
  // Off the root, this is room for one block.
  const Index held = comm.is_root() ? n : block;
  GatheredKernel result{std::vector<float>(held * n), std::vector<Neighbors>(held)};
  Progress progress("kernel", "rows", n);

  for (Index cycle = 0; cycle < layout.cycles(); ++cycle) {
    const Range rows = layout.range(cycle, comm.rank());
    const Index first = comm.is_root() ? rows.begin : 0;
    const auto values = std::span(result.matrix).subspan(first * n, rows.size() * n);
    const auto neighbors = std::span(result.neighbors).subspan(first, rows.size());
    kernel.compute(rows, values);
#pragma omp parallel for
    for (Index i = 0; i < rows.size(); ++i) neighbors[i] = nearest_neighbors(values.subspan(i * n, n), rows.begin + i);

    std::vector<Range> row_places;
    std::vector<Range> value_places;
    for (int rank = 0; rank < comm.size(); ++rank) {
      row_places.push_back(layout.range(cycle, rank));
      value_places.push_back({row_places.back().begin * n, row_places.back().end * n});
    }
    comm.gather_in_place<float>(values, result.matrix, value_places);
    comm.gather_in_place<Neighbors>(neighbors, result.neighbors, row_places);
    progress.update(row_places.back().end);
  }
  if (!comm.is_root()) return {};
  return result;
}

}  // namespace mechgraph
