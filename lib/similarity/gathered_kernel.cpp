#include "similarity/gathered_kernel.hpp"

#include "base/progress.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/huge_pages.hpp"

namespace mechgraph {

GatheredKernel gather_kernel(const Communicator& comm, const Kernel& kernel, Index block) {
  const Index n = kernel.rows();
  const BlockCyclicPartition layout{n, block, comm.size()};
  // Off the root, this is room for one block.
  const Index held = comm.is_root() ? n : block;
  GatheredKernel result{filled_in_huge_pages<float>(held * n), NeighborLists(held)};
  Progress progress("kernel", "rows", n);

  for (Index cycle = 0; cycle < layout.cycles(); ++cycle) {
    comm.stop_if_requested();
    const Range rows = layout.range(cycle, comm.rank());
    const Index first = comm.is_root() ? rows.begin : 0;
    const auto values = std::span(result.matrix).subspan(first * n, rows.size() * n);
    const auto neighbors =
        std::span(result.neighbors.values).subspan(first * neighbor_count, rows.size() * neighbor_count);
    std::ranges::fill(neighbors, Neighbor());
    kernel.visit_rows(rows, [&](Index row, std::span<const float> computed) {
      std::ranges::copy(computed, &values[(row - rows.begin) * n]);
      update_nearest(computed, row, result.neighbors[first + row - rows.begin]);
    });

    const auto places = [&](Index per_row) {
      std::vector<Range> all;
      all.reserve(comm.size());
      for (int rank = 0; rank < comm.size(); ++rank) {
        all.push_back({layout.range(cycle, rank).begin * per_row, layout.range(cycle, rank).end * per_row});
      }
      return all;
    };
    comm.gather_in_place<float>(values, result.matrix, places(n));
    comm.gather_in_place<Neighbor>(neighbors, result.neighbors.values, places(neighbor_count));
    progress.update(places(1).back().end);
  }
  if (!comm.is_root()) return {};
  return result;
}

}  // namespace mechgraph
