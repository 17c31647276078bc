#include "similarity/consensus.hpp"

#include <algorithm>
#include <map>

#include "similarity/scores.hpp"

namespace mechgraph {
namespace {

constexpr double least_agreement = 0.6;
constexpr Index least_core = 5;
constexpr double least_affinity = 0.1;

/// How much of each group an item is with, on average over the partitions.
class Affinities {
 public:
  Affinities(const Labels& groups, const std::vector<Labels>& partitions) : partitions_(&partitions) {
    const std::vector<std::vector<Index>> members = members_of(groups);
    for (const Labels& partition : partitions) {
      std::vector<Shares>& by_part = shares_.emplace_back(group_count(partition));
      for (std::size_t item = 0; item < groups.size(); ++item) {
        by_part[partition[item]][groups[item]] += 1.0 / (std::ssize(members[groups[item]]) * std::ssize(partitions));
      }
    }
  }

  using Shares = std::map<std::int32_t, double>;

  Shares of(Index item) const {
    Shares sums;
    for (std::size_t p = 0; p < shares_.size(); ++p) {
      for (const auto& [group, share] : shares_[p][(*partitions_)[p][item]]) sums[group] += share;
    }
    return sums;
  }

 private:
  const std::vector<Labels>* partitions_;
  /// By partition and part.
  std::vector<std::vector<Shares>> shares_;
};

Network agreed_links(const Network& network, const std::vector<Labels>& partitions) {
  Network agreed;
  for (Index item = 0; item < network.rows(); ++item) {
    for (const Link& link : network[item]) {
      const double together =
          std::ranges::count_if(partitions, [&](const Labels& p) { return p[item] == p[link.item]; });
      const double share = together / std::ssize(partitions);
      if (share >= least_agreement) agreed.values.push_back({link.item, static_cast<float>(share)});
    }
    agreed.end_row();
  }
  return agreed;
}

}  // namespace

Labels consensus(const Network& network, const std::vector<Labels>& partitions, double resolution, Random random) {
  const Labels cores = leiden(agreed_links(network, partitions), resolution, random);
  const std::vector<std::vector<Index>> members = members_of(cores);
  const Affinities affinities(cores, partitions);
  Labels groups = cores;
#pragma omp parallel for schedule(dynamic, 256)
  for (Index item = 0; item < network.rows(); ++item) {
    if (std::ssize(members[cores[item]]) >= least_core) continue;
    double highest = least_affinity;
    for (const auto& [core, affinity] : affinities.of(item)) {
      if (affinity <= highest || std::ssize(members[core]) < least_core) continue;
      highest = affinity;
      groups[item] = core;
    }
  }
  return numbered_by_size(groups);
}

std::vector<double> group_stability(const Labels& groups, const std::vector<Labels>& partitions) {
  std::vector<double> sums(group_count(groups));
  for (const Labels& partition : partitions) {
    std::ranges::transform(sums, best_overlaps(groups, partition), sums.begin(), std::plus());
  }
  for (double& sum : sums) sum /= std::ssize(partitions);
  return sums;
}

std::vector<double> membership(const Labels& groups, const std::vector<Labels>& partitions) {
  const Affinities affinities(groups, partitions);
  std::vector<double> shares(groups.size());
#pragma omp parallel for schedule(dynamic, 256)
  for (Index item = 0; item < std::ssize(groups); ++item) shares[item] = affinities.of(item).at(groups[item]);
  return shares;
}

}  // namespace mechgraph
