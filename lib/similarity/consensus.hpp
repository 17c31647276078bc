#pragma once

#include "similarity/leiden.hpp"

namespace mechgraph {

/// The groups that many partitions of the same items agree on, numbered by size.
///
/// The links of `network` whose ends are together in at least 60% of the partitions are weighted by that share, and cut
/// into communities. Each item of a very small one then joins the larger one that it is most often with, if any.
Labels consensus(Network network, const std::vector<Labels>& partitions, double resolution, Random random);

/// For each group, the mean over the partitions of its best overlap with one of theirs (Hennig 2007). Items
/// that are in no group do not count.
std::vector<double> group_stability(const Labels& groups, const std::vector<Labels>& partitions);

/// For each item, the mean over the partitions of the share of its group that it is with, or 0 without a group.
std::vector<double> membership(const Labels& groups, const std::vector<Labels>& partitions);

}  // namespace mechgraph
