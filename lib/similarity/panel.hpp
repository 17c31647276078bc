#pragma once

#include <array>

#include "similarity/neighbors.hpp"
#include "similarity/packed_map.hpp"

namespace mechgraph {

/// Compares up to 32 rows of a map with many candidates at once. The rows lie side by side in a table by key, so that
/// each entry of a candidate costs one multiplication of vectors for all of them. That gives estimates in fp32. Every
/// candidate that an estimate cannot rule out is then scored exactly. Each thread needs its own.
class Panel {
 public:
  static constexpr Index width = 32;

  explicit Panel(const PackedMap& map) : map_(&map), slots_(map.keys()) {}

  /// Makes each row's list the best of what it holds and of the `candidates`, which are distinct. No row is its own
  /// neighbour. Returns how many of the lists' first `watched` places now hold a candidate that is new there.
  Index improve(std::span<const std::int32_t> rows, std::span<const std::int32_t> candidates, NeighborLists& lists,
                Index watched = 0);

 private:
  struct alignas(64) Lanes : std::array<float, width> {};

  void load(std::span<const std::int32_t> rows);
  void scan(std::span<const std::int32_t> candidates, NeighborLists& lists);
  void offer(Index lane, const Neighbor& estimate, std::span<Neighbor> list);
  /// Drops what the best `count` estimates rule out, and raises the lane's bar.
  void thin_out(Index lane, Index count);
  /// Scores what is pending, and merges it into the list.
  void settle(Index lane, std::span<Neighbor> list);

  const PackedMap* map_;
  std::span<const std::int32_t> rows_;
  /// By key: its place in the table. Place 0 is all zeros.
  std::vector<std::int32_t> slots_;
  std::vector<Lanes> table_;
  /// No estimate is further than this from the exact value.
  float margin_ = 0;
  /// For each row, the least estimate that may yet enter its list, and the candidates that reached it.
  Lanes bars_{};
  std::array<std::vector<Neighbor>, width> pending_;
  Index watched_ = 0, changes_ = 0;
};

}  // namespace mechgraph
