#include "similarity/consensus.hpp"

#include <algorithm>
#include <map>

namespace mechgraph {
namespace {

constexpr double least_agreement = 0.6;
constexpr Index least_core = 5;
constexpr double least_affinity = 0.1;

struct Overlap {
  std::int32_t group, items;
};

/// For each part of a partition, the groups that it has items of, rising.
Ragged<Overlap> overlaps_of(const Labels& groups, const Labels& partition) {
  Ragged<Overlap> overlaps;
  for (const std::vector<Index>& items : members_of(partition)) {
    Labels own = subset(groups, items);
    std::ranges::sort(own);
    for (auto first = std::ranges::upper_bound(own, unassigned); first != own.end();) {
      const auto end = std::upper_bound(first, own.end(), *first);
      overlaps.values.push_back({*first, static_cast<std::int32_t>(end - first)});
      first = end;
    }
    overlaps.end_row();
  }
  return overlaps;
}

std::vector<Ragged<Overlap>> overlaps_of(const Labels& groups, const std::vector<Labels>& partitions) {
  std::vector<Ragged<Overlap>> all(partitions.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t p = 0; p < partitions.size(); ++p) all[p] = overlaps_of(groups, partitions[p]);
  return all;
}

/// Keeps the links whose ends are often together, with that share as their weight.
void keep_agreed_links(Network& network, const std::vector<Labels>& partitions) {
  const Index count = std::ssize(partitions);
  Labels by_item(network.rows() * count);
  for (Index i = 0; i < std::ssize(by_item); ++i) by_item[i] = partitions[i % count][i / count];
#pragma omp parallel for schedule(dynamic, 256)
  for (Index item = 0; item < network.rows(); ++item) {
    for (Index at = network.offsets[item]; at < network.offsets[item + 1]; ++at) {
      Link& link = network.values[at];
      int together = 0;
#pragma omp simd reduction(+ : together)
      for (Index p = 0; p < count; ++p) together += by_item[item * count + p] == by_item[link.item * count + p] ? 1 : 0;
      link.weight = static_cast<double>(together) / count >= least_agreement ? static_cast<float>(together) / count : 0;
    }
  }
  Index kept = 0;
  for (Index item = 0, at = 0; item < network.rows(); ++item) {
    for (; at < network.offsets[item + 1]; ++at) {
      if (network.values[at].weight > 0) network.values[kept++] = network.values[at];
    }
    network.offsets[item + 1] = kept;
  }
  network.values.resize(kept);
}

}  // namespace

Labels consensus(Network network, const std::vector<Labels>& partitions, double resolution, Random random) {
  keep_agreed_links(network, partitions);
  Labels groups = leiden(network, resolution, random);
  const std::vector<Index> sizes = group_sizes(groups);
  Labels cores = groups;
  std::ranges::replace_if(cores, [&](std::int32_t group) { return sizes[group] < least_core; }, unassigned);
  const std::vector<Ragged<Overlap>> overlaps = overlaps_of(cores, partitions);
#pragma omp parallel for schedule(dynamic, 256)
  for (Index item = 0; item < network.rows(); ++item) {
    if (cores[item] != unassigned) continue;
    std::map<std::int32_t, Index> met;
    for (std::size_t p = 0; p < partitions.size(); ++p) {
      for (const auto [core, items] : overlaps[p][partitions[p][item]]) met[core] += items;
    }
    double highest = least_affinity;
    for (const auto [core, items] : met) {
      const double affinity = static_cast<double>(items) / (sizes[core] * std::ssize(partitions));
      if (affinity <= highest) continue;
      highest = affinity;
      groups[item] = core;
    }
  }
  return numbered_by_size(groups);
}

std::vector<double> group_stability(const Labels& groups, const std::vector<Labels>& partitions) {
  const std::vector<Index> sizes = group_sizes(groups);
  std::vector<double> means(sizes.size());
  for (const Ragged<Overlap>& parts : overlaps_of(groups, partitions)) {
    std::vector<double> best(sizes.size());
    for (Index part = 0; part < parts.rows(); ++part) {
      double size = 0;
      for (const Overlap& overlap : parts[part]) size += overlap.items;
      for (const auto [group, items] : parts[part])
        best[group] = std::max(best[group], items / (size + sizes[group] - items));
    }
    std::ranges::transform(means, best, means.begin(), std::plus());
  }
  for (double& mean : means) mean /= std::ssize(partitions);
  return means;
}

std::vector<double> membership(const Labels& groups, const std::vector<Labels>& partitions) {
  const std::vector<Index> sizes = group_sizes(groups);
  const std::vector<Ragged<Overlap>> overlaps = overlaps_of(groups, partitions);
  std::vector<double> shares(groups.size());
#pragma omp parallel for schedule(dynamic, 256)
  for (Index item = 0; item < std::ssize(groups); ++item) {
    if (groups[item] == unassigned) continue;
    for (std::size_t p = 0; p < partitions.size(); ++p)
      shares[item] +=
          std::ranges::lower_bound(overlaps[p][partitions[p][item]], groups[item], {}, &Overlap::group)->items;
    shares[item] /= sizes[groups[item]] * std::ssize(partitions);
  }
  return shares;
}

}  // namespace mechgraph
