#include "similarity/labels.hpp"

#include <algorithm>
#include <utility>

namespace mechgraph {

Index group_count(const Labels& labels) {
  return labels.empty() ? 0 : std::ranges::max(labels) + 1;
}

std::vector<Index> group_sizes(const Labels& labels) {
  std::vector<Index> sizes(group_count(labels));
  for (const std::int32_t label : labels) {
    if (label != unassigned) ++sizes[label];
  }
  return sizes;
}

std::vector<std::vector<Index>> members_of(const Labels& labels) {
  std::vector<std::vector<Index>> members(group_count(labels));
  for (Index i = 0; i < std::ssize(labels); ++i) {
    if (labels[i] != unassigned) members[labels[i]].push_back(i);
  }
  return members;
}

Labels numbered_by_size(const Labels& labels) {
  const std::vector<Index> sizes = group_sizes(labels);
  Labels numbers(sizes.size(), unassigned);
  Labels order;
  for (const std::int32_t label : labels) {
    if (label != unassigned && std::exchange(numbers[label], 0) == unassigned) order.push_back(label);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::int32_t label) { return sizes[label]; });
  for (std::int32_t number = 0; number < std::ssize(order); ++number) numbers[order[number]] = number;
  Labels numbered = labels;
  for (std::int32_t& label : numbered) label = label == unassigned ? unassigned : numbers[label];
  return numbered;
}

}  // namespace mechgraph
