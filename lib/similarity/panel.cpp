#include "similarity/panel.hpp"

#include <cstring>
#include <limits>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// `table` has `Panel::width` floats for each slot. `next` is fetched meanwhile.
template <Index Lanes>
void multiply_row(std::span<const PackedMap::Entry> row, const PackedMap::Entry* next, const std::int32_t* slots,
                  const float* table, float* out) {
  constexpr Index parts = Panel::width / Lanes;
  // Eight sums in all, so that no addition waits for the last.
  constexpr Index turns = 8 / parts;
  std::array<std::array<Floats<Lanes>, parts>, turns> sums{};
  const auto add = [&](Index turn, const PackedMap::Entry& entry) {
    const auto* values = reinterpret_cast<const Floats<Lanes>*>(table + Index{slots[entry.key]} * Panel::width);
#pragma GCC unroll 8
    for (Index part = 0; part < parts; ++part) sums[turn][part] += entry.value * values[part];
  };
  Index i = 0;
  for (; i + 8 <= std::ssize(row); i += 8) {
    __builtin_prefetch(next + i);
#pragma GCC unroll 8
    for (Index j = 0; j < 8; ++j) add(j % turns, row[i + j]);
  }
  for (; i < std::ssize(row); ++i) add(0, row[i]);
#pragma GCC unroll 8
  for (Index part = 0; part < parts; ++part) {
#pragma GCC unroll 4
    for (Index turn = 1; turn < turns; ++turn) sums[0][part] += sums[turn][part];
    std::memcpy(out + part * Lanes, &sums[0][part], sizeof(Floats<Lanes>));
  }
}

using ByRow = std::array<float, Panel::width>;

/// Turns inner products into similarities, in place.
void normalize(ByRow& products, const ByRow& factors, const ByRow& squares, const RoundedLength& other,
               bool is_jaccard) {
  const auto factor = static_cast<float>(other.factor);
#pragma omp simd
  for (Index i = 0; i < Panel::width; ++i) products[i] *= factors[i] * factor;
  if (!is_jaccard) return;
  const auto squared = static_cast<float>(other.squared);
#pragma omp simd
  for (Index i = 0; i < Panel::width; ++i) products[i] /= squares[i] + squared - products[i];
}

/// A bit for each lane whose estimate reaches its bar.
std::uint32_t lanes_that_reach(const ByRow& estimates, const ByRow& bars) {
  std::uint32_t hits = 0;
#pragma omp simd reduction(| : hits)
  for (std::uint32_t i = 0; i < Panel::width; ++i) hits |= estimates[i] >= bars[i] && estimates[i] != 0 ? 1U << i : 0;
  return hits;
}

}  // namespace

Index Panel::improve(std::span<const std::int32_t> rows, std::span<const std::int32_t> candidates, NeighborLists& lists,
                     Index watched) {
  load(rows);
  watched_ = watched;
  changes_ = 0;
  // A sum of n terms in fp32 is within n x 2^-24 of the product of the lengths. Jaccard's quotient can quadruple that.
  margin_ = (map_->longest_row() + 16) * (map_->normalization() == Normalization::jaccard ? 0x1p-22F : 0x1p-24F);
  margin_ *= static_cast<float>(map_->most_scale());
  bars_.fill(std::numeric_limits<float>::infinity());
  for (Index lane = 0; lane < std::ssize(rows); ++lane) bars_[lane] = lists[rows[lane]].back().similarity - margin_;
  scan(candidates, lists);
  for (Index lane = 0; lane < std::ssize(rows); ++lane) {
    thin_out(lane, lists.count);
    settle(lane, lists[rows[lane]]);
  }
  for (const std::int32_t row : rows) {
    for (const auto [key, value] : (*map_)[row]) slots_[map_->facing(key)] = 0;
  }
  return changes_;
}

void Panel::load(std::span<const std::int32_t> rows) {
  rows_ = rows;
  table_.assign(1, Lanes());
  for (Index lane = 0; lane < std::ssize(rows); ++lane) {
    for (const auto [key, value] : (*map_)[rows[lane]]) {
      std::int32_t& slot = slots_[map_->facing(key)];
      if (slot == 0) {
        slot = static_cast<std::int32_t>(table_.size());
        table_.emplace_back();
      }
      table_[slot][lane] = value;
    }
  }
}

void Panel::scan(std::span<const std::int32_t> candidates, NeighborLists& lists) {
  Lanes factors{};
  Lanes squares{};
  for (Index lane = 0; lane < std::ssize(rows_); ++lane) {
    factors[lane] = static_cast<float>(map_->length(rows_[lane]).factor);
    squares[lane] = static_cast<float>(map_->length(rows_[lane]).squared);
  }
  Lanes estimates{};
  // Goes on to the next candidate that reaches a bar, and returns the lanes in which it does.
  Index at = 0;
  const auto next_hits = [&](auto lanes) {
    const Index last = std::ssize(candidates) - 1;
    const bool is_jaccard = map_->normalization() == Normalization::jaccard;
    for (; at <= last; ++at) {
      __builtin_prefetch(&map_->length(candidates[std::min(at + 4, last)]));
      multiply_row<lanes>((*map_)[candidates[at]], (*map_)[candidates[std::min(at + 2, last)]].data(), slots_.data(),
                          table_.front().data(), estimates.data());
      normalize(estimates, factors, squares, map_->length(candidates[at]), is_jaccard);
      if (const std::uint32_t hits = lanes_that_reach(estimates, bars_); hits != 0) return hits;
    }
    return 0U;
  };
  for (std::uint32_t hits = 0; (hits = vectorized(next_hits)) != 0; ++at) {
    for (; hits != 0; hits &= hits - 1) {
      const int lane = std::countr_zero(hits);
      if (candidates[at] != rows_[lane]) offer(lane, {candidates[at], estimates[lane]}, lists[rows_[lane]]);
    }
  }
}

void Panel::offer(Index lane, const Neighbor& estimate, std::span<Neighbor> list) {
  pending_[lane].push_back(estimate);
  if (pending_[lane].size() < 3 * list.size()) return;
  thin_out(lane, std::ssize(list));
  // Only exact scores can part so many near ties.
  if (pending_[lane].size() >= 2 * list.size()) settle(lane, list);
}

void Panel::thin_out(Index lane, Index count) {
  std::vector<Neighbor>& pending = pending_[lane];
  if (std::ssize(pending) <= count) return;
  std::ranges::nth_element(pending, pending.begin() + (count - 1), std::greater(), &Neighbor::similarity);
  bars_[lane] = std::max(bars_[lane], pending[count - 1].similarity - 2 * margin_);
  std::erase_if(pending, [bar = bars_[lane]](const Neighbor& each) { return each.similarity < bar; });
}

void Panel::settle(Index lane, std::span<Neighbor> list) {
  std::vector<Neighbor>& pending = pending_[lane];
  std::erase_if(pending, [&](const Neighbor& each) {
    // A candidate that is listed already is among the few whose similarity is within the margin of its estimate.
    auto near = std::ranges::lower_bound(list, each.similarity + margin_, std::greater(), &Neighbor::similarity);
    while (near != list.end() && near->similarity >= each.similarity - margin_ && near->item != each.item) ++near;
    return near != list.end() && near->item == each.item;
  });
  const auto own = [&](std::int32_t key) { return table_[slots_[key]][lane]; };
  for (Neighbor& each : pending)
    each.similarity = map_->similarity(rows_[lane], each.item, sparse_product((*map_)[each.item], own));
  std::erase_if(pending, [&](const Neighbor& each) { return each.similarity <= 0 || !is_nearer(each, list.back()); });
  std::ranges::sort(pending, is_nearer);
  // From the back, so that the list can be merged in its place.
  for (Index old = std::ssize(list); !pending.empty();) {
    const Index place = old + std::ssize(pending) - 1;
    const bool is_new = old == 0 || is_nearer(list[old - 1], pending.back());
    const Neighbor last = is_new ? pending.back() : list[--old];
    if (is_new) pending.pop_back();
    if (place < std::ssize(list)) list[place] = last;
    changes_ += is_new && place < watched_ ? 1 : 0;
  }
  bars_[lane] = std::max(bars_[lane], list.back().similarity - margin_);
}

}  // namespace mechgraph
