#include "similarity/packed_map.hpp"

#include <bit>
#include <boost/unordered/unordered_flat_set.hpp>

#include "base/random.hpp"
#include "similarity/huge_pages.hpp"

namespace mechgraph {

void PackedMap::append(const FeatureMap& more, Index expected_rows) {
  // Growing by doubling would need thrice the room.
  if (rows() == 0 && more.rows() > 0)
    entries_.values = room_in_huge_pages<Entry>(more.total() * expected_rows / more.rows() * 5 / 4);
  std::vector<float> values;
  for (Index row = 0; row < more.rows(); ++row) {
    lengths_.push_back(round_row(more[row], normalization_, values));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto [known, is_new] = numbers_.try_emplace(more[row][i].key, keys_.size());
      if (is_new) keys_.push_back(known->first);
      entries_.values.push_back({known->second, values[i]});
    }
    entries_.end_row();
    longest_row_ = std::max(longest_row_, std::ssize(values));
  }
}

Labels PackedMap::first_equal_rows() const {
  std::vector<std::uint64_t> hashes(rows());
#pragma omp parallel for
  for (Index row = 0; row < rows(); ++row) {
    for (const Entry& entry : entries_[row]) hashes[row] += mix_bits(std::bit_cast<std::uint64_t>(entry));
  }
  const auto hash = [&](std::int32_t row) { return hashes[row]; };
  const auto equal = [&](std::int32_t a, std::int32_t b) {
    return hashes[a] == hashes[b] && lengths_[a].factor == lengths_[b].factor &&
           std::ranges::equal(entries_[a], entries_[b]);
  };
  boost::unordered_flat_set<std::int32_t, decltype(hash), decltype(equal)> seen(0, hash, equal);
  Labels firsts(rows());
  for (std::int32_t row = 0; row < rows(); ++row) firsts[row] = *seen.insert(row).first;
  return firsts;
}

void SpreadRow::load(Index row) {
  for (const auto [key, value] : (*map_)[std::exchange(row_, row)]) values_[key] = 0;
  for (const auto [key, value] : (*map_)[row]) values_[key] = value;
}

float SpreadRow::similarity(Index other) const {
  return map_->similarity(row_, other, sparse_product((*map_)[other], [&](std::int32_t key) { return values_[key]; }));
}

std::vector<MapEntry> SpreadRow::leading_terms(Index other, Index count) const {
  std::vector<MapEntry> terms;
  double sum = 0;
  for (const auto [key, value] : (*map_)[other]) {
    if (values_[key] != 0) sum += terms.emplace_back(key, double{value} * values_[key]).value;
  }
  for (MapEntry& term : terms) term.key = map_->key(static_cast<std::int32_t>(term.key));
  keep_largest(terms, sum > 0 ? count : 0);
  for (MapEntry& term : terms) term.value *= map_->similarity(row_, other, sum) / sum;
  return terms;
}

}  // namespace mechgraph
