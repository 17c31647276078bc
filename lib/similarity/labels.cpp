#include "similarity/labels.hpp"

#include <algorithm>

namespace mechgraph {

Index group_count(const Labels& labels) {
  return labels.empty() ? 0 : std::ranges::max(labels) + 1;
}

std::vector<std::vector<Index>> members_of(const Labels& labels) {
  std::vector<std::vector<Index>> members(group_count(labels));
  for (Index i = 0; i < std::ssize(labels); ++i) members[labels[i]].push_back(i);
  return members;
}

Labels numbered_by_size(const Labels& labels) {
  std::vector<std::vector<Index>> members = members_of(labels);
  std::erase_if(members, [](const std::vector<Index>& items) { return items.empty(); });
  std::ranges::sort(members, {},
                    [](const std::vector<Index>& items) { return std::pair(-std::ssize(items), items[0]); });
  Labels numbered(labels.size());
  for (std::int32_t group = 0; group < std::ssize(members); ++group) {
    for (const Index item : members[group]) numbered[item] = group;
  }
  return numbered;
}

}  // namespace mechgraph
