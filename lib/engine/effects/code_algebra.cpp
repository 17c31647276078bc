#include "engine/effects/code_algebra.hpp"

namespace mechgraph {
namespace {

/// Appends the sum of the entries of each feature as a row.
void add_summed_row(std::vector<Activation>& entries, SparseCodes& codes) {
  std::ranges::stable_sort(entries, {}, &Activation::feature);
  for (auto entry = entries.begin(); entry != entries.end();) {
    Activation sum{entry->feature, 0};
    for (; entry != entries.end() && entry->feature == sum.feature; ++entry) sum.value += entry->value;
    if (sum.value != 0) codes.values.push_back(sum);
  }
  codes.end_row();
}

}  // namespace

SparseCodes code_difference(const SparseCodes& a, const SparseCodes& b) {
  SparseCodes result;
  for (Index row = 0; row < a.rows(); ++row) {
    std::vector<Activation> entries(a[row].begin(), a[row].end());
    for (const auto [feature, value] : b[row]) entries.push_back({feature, -value});
    add_summed_row(entries, result);
  }
  return result;
}

SparseCodes restricted(const SparseCodes& codes, const std::vector<bool>& mask, bool kept) {
  SparseCodes result;
  for (Index row = 0; row < codes.rows(); ++row) {
    std::ranges::copy_if(codes[row], std::back_inserter(result.values),
                         [&](const Activation& entry) { return mask[entry.feature] == kept; });
    result.end_row();
  }
  return result;
}

SparseCodes averaged(const SparseCodes& codes, const std::vector<Index>& slots) {
  std::vector<float> sizes(std::ranges::max(slots) + 1);
  for (const Index slot : slots) ++sizes[slot];
  std::vector<std::vector<Activation>> entries(sizes.size());
  for (Index row = 0; row < codes.rows(); ++row) {
    for (const auto [feature, value] : codes[row]) entries[slots[row]].push_back({feature, value / sizes[slots[row]]});
  }
  SparseCodes means;
  for (std::vector<Activation>& of_slot : entries) add_summed_row(of_slot, means);
  SparseCodes result;
  for (const Index slot : slots) result.push_back(means[slot]);
  return result;
}

TransposedCodes::TransposedCodes(const SparseCodes& codes) {
  std::vector<std::pair<FeatureId, Activation>> entries;
  entries.reserve(codes.total());
  for (Index row = 0; row < codes.rows(); ++row) {
    for (const auto [feature, value] : codes[row])
      entries.emplace_back(feature, Activation{static_cast<FeatureId>(row), value});
  }
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first; });
  for (std::size_t i = 0; i < entries.size(); ++i) {
    tokens.values.push_back(entries[i].second);
    if (i + 1 < entries.size() && entries[i + 1].first == entries[i].first) continue;
    features.push_back(entries[i].first);
    tokens.end_row();
  }
}

}  // namespace mechgraph
