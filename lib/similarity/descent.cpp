#include "similarity/descent.hpp"

#include <cmath>
#include <ranges>

#include "base/progress.hpp"
#include "base/random.hpp"
#include "base/simd.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/panel.hpp"

namespace mechgraph {
namespace {

/// The descent ends when a step changes less than this share of the nearest neighbours.
constexpr double settled_share = 0.03;
constexpr Index signature_reach = 32;

using Signature = std::array<std::int32_t, 4>;

/// Each place draws one of a row's keys, by their squared values. Similar rows tend to draw the same (weighted
/// min-hash).
class Signer {
 public:
  Signer(const PackedMap& map, Index seed, Index number) : map_(&map), luck_(map.keys()) {
    Random random(seed, "signatures", number);
    for (auto& places : luck_) {
      for (float& luck : places) luck = static_cast<float>(-1 / std::log(random.uniform()));
    }
  }

  /// The items with their signatures, sorted.
  std::vector<std::pair<Signature, std::int32_t>> sign(const Items& items) const {
    std::vector<std::pair<Signature, std::int32_t>> all(items.size());
#pragma omp parallel for
    for (std::size_t i = 0; i < items.size(); ++i) {
      Floats<4> highest{};
      RegisterOf<std::int32_t, 4>::Type drawn{};
      for (const auto [key, value] : (*map_)[items[i]]) {
        const Floats<4> bid = value * value * std::bit_cast<Floats<4>>(luck_[key]);
        drawn = bid > highest ? 2 * key + (value < 0 ? 1 : 0) : drawn;
        highest = bid > highest ? bid : highest;
      }
      all[i] = {std::bit_cast<Signature>(drawn), items[i]};
    }
    std::ranges::sort(all);
    return all;
  }

 private:
  const PackedMap* map_;
  std::vector<std::array<float, 4>> luck_;
};

struct Hop {
  std::int32_t item : 31;
  /// Whether the hop has not been followed yet.
  bool is_new : 1;
};
using Hops = Ragged<Hop>;

/// From each item to its `reach` nearest, and with `both_ways` to as many of the nearest that have it among theirs.
Hops hops_of(const NeighborLists& lists, Index reach, bool both_ways, const Hops& earlier) {
  NeighborLists back(both_ways ? lists.rows() : 0, reach);
  for (std::int32_t item = 0; item < back.rows(); ++item) {
    for (const auto [other, similarity] : lists[item] | std::views::take(2 * reach)) {
      if (other >= 0) insert_nearer({item, similarity}, back[other]);
    }
  }
  Hops hops;
  std::vector<std::int32_t> followed(lists.rows(), -1);
  std::vector<std::int32_t> listed = followed;
  for (std::int32_t item = 0; item < lists.rows(); ++item) {
    for (const Hop hop : earlier.rows() > 0 ? earlier[item] : std::span<const Hop>()) followed[hop.item] = item;
    const auto add = [&](std::span<const Neighbor> list) {
      for (const auto [other, similarity] : list | std::views::take(reach)) {
        if (other >= 0 && std::exchange(listed[other], item) != item)
          hops.values.push_back({other, followed[other] != item});
      }
    };
    add(lists[item]);
    if (both_ways) add(back[item]);
    hops.end_row();
  }
  return hops;
}

/// Each stretch of a panel's width grows outward from one item, which lies beside the stretch before if it can.
Items in_patches(const Items& items, const Hops& hops) {
  Items order;
  order.reserve(items.size());
  std::vector<bool> is_placed(hops.rows());
  auto spare = items.begin();
  for (Index grown = 0; order.size() < items.size();) {
    if (grown == std::ssize(order)) {
      while (is_placed[*spare]) ++spare;
      is_placed[order.emplace_back(*spare)] = true;
    }
    for (const Hop hop : hops[order[grown++]]) {
      if (is_placed[hop.item]) continue;
      is_placed[order.emplace_back(hop.item)] = true;
      if (std::ssize(order) % Panel::width != 1) continue;
      grown = std::ssize(order) - 1;
      break;
    }
  }
  return order;
}

/// By the place of each query's nearest neighbour in the order of the base.
Items beside_their_nearest(Items queries, const Items& base_order, const NeighborLists& lists) {
  std::vector<Index> places(lists.rows() + 1);
  for (Index i = 0; i < std::ssize(base_order); ++i) places[base_order[i] + 1] = i;
  std::ranges::stable_sort(queries, {}, [&](std::int32_t query) { return places[lists[query].front().item + 1]; });
  return queries;
}

/// `is_seen` is by item, and all false before and after.
void drop_repeats(Items& items, std::vector<char>& is_seen) {
  std::erase_if(items, [&](std::int32_t item) { return std::exchange(is_seen[item], 1) == 1; });
  for (const std::int32_t item : items) is_seen[item] = 0;
}

/// Collective. `all` is the ranks' rows, joined.
void share_lists(const Communicator& comm, std::span<const std::int32_t> mine, std::span<const std::int32_t> all,
                 NeighborLists& lists) {
  std::vector<Neighbor> values;
  for (const std::int32_t row : mine) values.insert(values.end(), lists[row].begin(), lists[row].end());
  values = comm.all_gather(values);
  for (Index i = 0; i < std::ssize(all); ++i) std::copy_n(&values[i * lists.count], lists.count, lists[all[i]].begin());
}

}  // namespace

Index Descent::step(const Items& order, const Proposer& propose, const std::string& label) {
  const Index panels = ceil_div(std::ssize(order), Panel::width);
  const BlockCyclicPartition layout{panels, std::min<Index>(ceil_div(panels, comm_.size()), 256), comm_.size()};
  const auto rows_of = [&](Range some) {
    const Index first = std::min(some.begin * Panel::width, std::ssize(order));
    return std::span(order).subspan(first, std::min(some.end * Panel::width, std::ssize(order)) - first);
  };
  Progress progress(label, "features", std::ssize(order));
  Index changes = 0;
  for (Index cycle = 0; panels > 0 && cycle < layout.cycles(); ++cycle) {
    comm_.stop_if_requested();
    const Range mine = layout.range(cycle, comm_.rank());
#pragma omp parallel reduction(+ : changes)
    {
      Panel panel(*map_);
      std::vector<char> is_proposed(map_->rows());
      Items candidates;
#pragma omp for schedule(dynamic)
      for (Index number = mine.begin; number < mine.end; ++number) {
        const std::span<const std::int32_t> rows = rows_of({number, number + 1});
        candidates.clear();
        for (const std::int32_t query : propose ? rows : rows.first(0)) propose(query, candidates);
        drop_repeats(candidates, is_proposed);
        changes += panel.improve(rows, propose ? candidates : *base_, *lists_, neighbor_count);
      }
    }
    const Range all{layout.range(cycle, 0).begin, layout.range(cycle, comm_.size() - 1).end};
    if (comm_.size() > 1) share_lists(comm_, rows_of(mine), rows_of(all), *lists_);
    progress.advance(std::ssize(rows_of(all)));
  }
  return comm_.sum(changes);
}

void Descent::exhaust() {
  step(*queries_, nullptr, "neighbours");
}

void Descent::try_signatures(Index seed, Index number) {
  const Signer signer(*map_, seed, number);
  const auto base = signer.sign(*base_);
  std::vector<Index> places(map_->rows());
  Items order;
  for (const auto& query : queries_ == base_ ? base : signer.sign(*queries_))
    places[order.emplace_back(query.second)] = std::ranges::lower_bound(base, query) - base.begin();
  const auto propose = [&](std::int32_t query, Items& candidates) {
    const Index end = std::min(places[query] + signature_reach, std::ssize(base));
    for (Index i = std::max<Index>(places[query] - signature_reach, 0); i < end; ++i)
      candidates.push_back(base[i].second);
  };
  step(order, propose, "neighbours, by signature");
}

void Descent::follow_neighbors(const NeighborLists& within_base, Index reach) {
  const bool is_own = &within_base == lists_;
  Hops own;
  Hops others = is_own ? Hops() : hops_of(within_base, reach, true, {});
  for (Hop& hop : others.values) hop.is_new = false;
  const Items base_order = is_own ? Items() : in_patches(*base_, others);
  const Hops& onward = is_own ? own : others;
  const auto propose = [&](std::int32_t query, Items& candidates) {
    for (const Hop first : own[query]) {
      if (first.is_new) candidates.push_back(first.item);
      for (const Hop second : onward[first.item]) {
        if (first.is_new || second.is_new) candidates.push_back(second.item);
      }
    }
  };
  const double settled = settled_share * neighbor_count * std::ssize(*queries_);
  for (Index number = 1;; ++number) {
    own = hops_of(*lists_, reach, is_own, own);
    const Items order = is_own ? in_patches(*queries_, own) : beside_their_nearest(*queries_, base_order, *lists_);
    if (step(order, propose, fmt::format("neighbours, step {}", number)) <= settled) return;
  }
}

}  // namespace mechgraph
