#include "similarity/search.hpp"

#include <numeric>
#include <ranges>

#include "base/random.hpp"
#include "similarity/descent.hpp"

namespace mechgraph {
namespace {

constexpr Index signature_rounds = 6;
constexpr Index first_reach = 8;
constexpr Index checked_items = 1024;
/// Above the promised 0.95 by more than the error of the sample.
constexpr double wanted_recall = 0.96;

Items items_in(Range rows) {
  Items items(rows.size());
  std::iota(items.begin(), items.end(), rows.begin);
  return items;
}

class NeighborSearch {
 public:
  NeighborSearch(const Communicator& comm, const PackedMap& map, const SearchSettings& settings)
      : comm_(comm), map_(&map), settings_(settings), firsts_(map.first_equal_rows()) {}

  const Labels& firsts() const { return firsts_; }

  /// The items among `rows` that equal no earlier one of them.
  Items distinct(Range rows) const {
    std::vector<char> is_seen(rows.end);
    Items items = items_in(rows);
    std::erase_if(items, [&](std::int32_t row) { return std::exchange(is_seen[firsts_[row]], 1) == 1; });
    return items;
  }

  bool is_exact(const Items& queries, const Items& base) const {
    double entries = 0;
    // Even a short row costs the test of its estimates.
    for (const std::int32_t item : base) entries += std::max<Index>(map_->range(item).size(), 32);
    return entries * std::ssize(queries) <= settings_.most_exact_work;
  }

  /// Returns the recall.
  double fill(const Items& queries, const Items& base, const NeighborLists& within_base, NeighborLists& lists) const {
    Descent descent(comm_, *map_, queries, base, lists);
    if (!is_exact(queries, base)) {
      const Sample sample = exact_sample(queries, base, std::min(lists.count, neighbor_count));
      Index round = 0;
      for (Index reach = first_reach; reach <= 8 * first_reach; reach *= 2) {
        while (round < signature_rounds * reach / first_reach) descent.try_signatures(settings_.seed, round++);
        descent.follow_neighbors(within_base, reach);
        if (const double recall = sample.recall(lists); recall >= wanted_recall) return recall;
      }
    }
    descent.exhaust();
    return 1;
  }

 private:
  struct Sample {
    /// A neighbour that ties with the last exact one is as good.
    double recall(const NeighborLists& lists) const {
      double wanted = 0;
      double found = 0;
      for (const std::int32_t item : items) {
        const Index count = std::ranges::count_if(exact[item], [](const Neighbor& each) { return each.item >= 0; });
        wanted += count;
        for (const Neighbor& each : lists[item].first(count))
          found += each.similarity >= exact[item][count - 1].similarity ? 1 : 0;
      }
      return wanted == 0 ? 1 : found / wanted;
    }

    Items items;
    NeighborLists exact;
  };

  Sample exact_sample(const Items& queries, const Items& base, Index count) const {
    Sample sample{queries, NeighborLists(map_->rows(), count)};
    Random(settings_.seed, "recall").shuffle(sample.items);
    sample.items.resize(std::min(checked_items, std::ssize(queries)));
    Descent(comm_, *map_, sample.items, base, sample.exact).exhaust();
    return sample;
  }

  Communicator comm_;
  const PackedMap* map_;
  SearchSettings settings_;
  Labels firsts_;
};

/// Completes lists that only the first of equal rows have, and that hold only such rows.
void add_equal_rows(const PackedMap& map, const Labels& firsts, NeighborLists& lists) {
  const std::vector<std::vector<Index>> equal = members_of(firsts);
  std::vector<float> own(equal.size());
  SpreadRow spread(map);
  for (Index first = 0; first < std::ssize(equal); ++first) {
    if (equal[first].size() < 2) continue;
    spread.load(first);
    own[first] = spread.similarity(first);
  }
#pragma omp parallel for schedule(dynamic, 256)
  for (std::int32_t first = 0; first < std::ssize(equal); ++first) {
    if (equal[first].empty()) continue;
    // One place more than a list, for the row itself.
    std::vector<Neighbor> all(lists.count + 1);
    const auto add = [&](const Neighbor& neighbor) {
      if (neighbor.similarity <= 0) return;
      for (const Index row : equal[neighbor.item]) {
        if (!insert_nearer({static_cast<std::int32_t>(row), neighbor.similarity}, all)) return;
      }
    };
    add({first, own[first]});
    std::ranges::for_each(lists[first], add);
    for (const Index row : equal[first]) {
      const auto is_other = [row](const Neighbor& each) { return each.item != row; };
      std::ranges::copy(all | std::views::filter(is_other) | std::views::take(lists.count), lists[row].begin());
    }
  }
}

/// A descent needs more neighbours to follow than the fewest that are asked for.
Index working_count(const SearchSettings& settings) {
  return std::max(settings.count, 3 * first_reach);
}

}  // namespace

FoundNeighbors find_neighbors(const Communicator& comm, const PackedMap& map, const SearchSettings& settings) {
  const NeighborSearch search(comm, map, settings);
  const Items items = search.distinct({0, map.rows()});
  FoundNeighbors found{
      NeighborLists(map.rows(), search.is_exact(items, items) ? settings.count : working_count(settings))};
  found.recall = search.fill(items, items, found.lists, found.lists);
  if (found.lists.count > settings.count) found.lists = found.lists.nearest(settings.count);
  if (std::ssize(items) < map.rows()) add_equal_rows(map, search.firsts(), found.lists);
  return found;
}

FoundNeighbors find_neighbors_across(const Communicator& comm, const PackedMap& map, Index left,
                                     const SearchSettings& settings) {
  const NeighborSearch search(comm, map, settings);
  FoundNeighbors found{NeighborLists(map.rows(), working_count(settings))};
  const std::array<Range, 2> sides{{{0, left}, {left, map.rows()}}};
  for (const int side : {0, 1}) {
    const Items queries = items_in(sides.at(side));
    const Items base = search.distinct(sides.at(1 - side));
    NeighborLists within(search.is_exact(queries, base) ? 0 : map.rows(), 3 * first_reach);
    if (within.rows() > 0) search.fill(base, base, within, within);
    found.recall = std::min(found.recall, search.fill(queries, base, within, found.lists));
  }
  found.lists = found.lists.nearest(settings.count);
  return found;
}

}  // namespace mechgraph
