#include "attribute/groups/group_check.hpp"

#include <Eigen/Core>
#include <map>

#include "base/random.hpp"

namespace mechgraph {
namespace {

/// Two changes are alike above this cosine, once each is less its mean.
constexpr float least_cosine = 0.5;
constexpr Index random_groupings = 199;

Eigen::MatrixXf cosines_of(const Ragged<float>& changes) {
  Eigen::MatrixXf columns =
      Eigen::Map<const Eigen::MatrixXf>(changes.values.data(), changes.range(0).size(), changes.rows());
  for (auto change : columns.colwise()) change = (change.array() - change.mean()).matrix().normalized();
  return columns.transpose() * columns;
}

Index alike_pairs(const Eigen::MatrixXf& cosines, const Labels& groups) {
  Index count = 0;
  for (const std::vector<Index>& members : members_of(groups)) {
    for (std::size_t a = 0; a < members.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) count += cosines(members[b], members[a]) > least_cosine ? 1 : 0;
    }
  }
  return count;
}

}  // namespace

std::optional<GroupCheck> check_groups(const std::vector<GraphNode>& features, const Labels& groups,
                                       const Ragged<float>& changes) {
  double pairs = 0;
  for (const Index size : group_sizes(groups)) pairs += size * (size - 1) / 2.0;
  if (pairs == 0) return std::nullopt;
  std::map<std::pair<Index, Index>, std::vector<Index>> by_place;
  for (Index i = 0; i < std::ssize(features); ++i) by_place[{features[i].layer, features[i].position}].push_back(i);
  const Eigen::MatrixXf cosines = cosines_of(changes);
  const Index alike = alike_pairs(cosines, groups);

  double by_chance = 0;
  double as_many = 0;
  Labels drawn = groups;
  for (Index draw = 0; draw < random_groupings; ++draw) {
    Random random(0, "random groups", draw);
    for (const auto& [place, items] : by_place) {
      Labels labels = subset(groups, items);
      random.shuffle(labels);
      for (std::size_t i = 0; i < items.size(); ++i) drawn[items[i]] = labels[i];
    }
    const Index found = alike_pairs(cosines, drawn);
    by_chance += found;
    as_many += found >= alike ? 1 : 0;
  }
  return GroupCheck{std::ssize(features), static_cast<Index>(pairs), alike / pairs,
                    by_chance / random_groupings / pairs, (as_many + 1) / (random_groupings + 1)};
}

}  // namespace mechgraph
