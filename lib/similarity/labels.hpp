#pragma once

#include <cstdint>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// For each item the number of its group, from 0, or `unassigned`.
using Labels = std::vector<std::int32_t>;
inline constexpr std::int32_t unassigned = -1;

/// One more than the highest label.
Index group_count(const Labels& labels);

std::vector<Index> group_sizes(const Labels& labels);

/// For each label, its items in rising order.
std::vector<std::vector<Index>> members_of(const Labels& labels);

/// The same groups, numbered by falling size and then by their first item. None is empty.
Labels numbered_by_size(const Labels& labels);

/// The values at the indices `items`.
template <typename T>
std::vector<T> subset(const std::vector<T>& values, const std::vector<Index>& items) {
  std::vector<T> chosen;
  chosen.reserve(items.size());
  for (const Index item : items) chosen.push_back(values[item]);
  return chosen;
}

}  // namespace mechgraph
