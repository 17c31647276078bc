#include "features/kernels/families.hpp"

#include <omp.h>

#include <cmath>

#include "base/memory.hpp"
#include "base/progress.hpp"
#include "features/kernels/resampled_roles.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/consensus.hpp"

namespace mechgraph {
namespace {

constexpr double plain_resolution = 3;
/// Leiden's iterations on a resample. More would change its communities far less than the resampling does.
constexpr Index resample_iterations = 1;
/// What cutting a resample holds for each of a feature's neighbours: the list, the network, and its first aggregate.
constexpr Index cutting_bytes = 40;

/// Which few features are the very nearest is much a matter of chance. A wide neighbourhood is steadier, and then takes
/// a higher resolution for families of the same size.
Index neighborhood(Index features) {
  return std::min<Index>(std::llround(std::sqrt(features)), 64);
}

/// Collective. The communities of each resample. Ranks, and then threads, take whole resamples.
std::vector<Labels> cut_resamples(const Communicator& comm, const RoleResampler& resampler,
                                  const NeighborLists& candidates, Index resamples, double resolution, Index seed) {
  const Index features = candidates.rows();
  const Index neighbors = neighborhood(features);
  std::vector<Labels> partitions;
  Progress progress("families", "resamples", resamples);
  for (Index round = 0; std::ssize(partitions) < resamples; ++round) {
    const ResampledCosines cosines = resampler.compare(candidates, seed, round);
    const Index lanes = std::min(resample_lanes, resamples - std::ssize(partitions));
    const Range mine = BlockPartition{lanes, comm.size()}.range(comm.rank());
    const Index threads =
        std::clamp<Index>(memory_left() / 2 / (features * neighbors * cutting_bytes), 1, omp_get_max_threads());
    Labels all(lanes * features);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (Index lane = mine.begin; lane < mine.end; ++lane) {
      const Network network = neighbor_network(cosines.neighbors(lane, neighbors));
      const Random random(seed, "communities", std::ssize(partitions) + lane);
      std::ranges::copy(leiden(network, resolution, random, resample_iterations), &all[lane * features]);
    }
    comm.all_gather_in_place<std::int32_t>(all, {mine.begin * features, mine.end * features});
    for (auto first = all.begin(); first != all.end(); first += features)
      partitions.emplace_back(first, first + features);
    release_freed_memory();
    progress.advance(lanes);
    comm.stop_if_requested();
  }
  return partitions;
}

Labels communities(const NeighborLists& neighbors, const FamilySettings& settings, Index seed) {
  return leiden(neighbor_network(neighbors), settings.resolution.value_or(plain_resolution), Random(seed, "families"));
}

/// Each row's first twin. Features without a role have equal rows, but are not twins.
Labels twins_in(const PackedMap& map) {
  Labels twins = map.first_equal_rows();
  for (std::int32_t row = 0; row < map.rows(); ++row) twins[row] = map[row].empty() ? row : twins[row];
  return twins;
}

/// Leaves out the features that are too seldom with their family, and then those that are alone in it.
Labels firm_members(Labels labels, const std::vector<double>& shares, double least, const Labels& twins) {
  for (std::size_t row = 0; row < labels.size(); ++row) labels[row] = shares[row] < least ? unassigned : labels[row];
  labels = with_twins_together(labels, twins);
  const std::vector<Index> sizes = group_sizes(labels);
  std::ranges::replace_if(
      labels, [&](std::int32_t family) { return family != unassigned && sizes[family] == 1; }, unassigned);
  return labels;
}

}  // namespace

Options FamilySettings::options() {
  return {number_option("family.resolution", resolution, 0.01, 1000, "auto", "a higher one gives smaller families"),
          integer_option("family.resamples", resamples, 0, 1000,
                         "role's families are the consensus of this number of resamples of the documents"),
          number_option("family.min-membership", min_membership, 0, 1,
                        "a feature is unassigned if the resamples put it with a smaller share of its family")};
}

DescribedFamily Families::describe(Index family) const {
  return {family, family == unassigned ? "unassigned" : names.at(family), std::ranges::count(labels, family),
          stability.empty() || family == unassigned ? NAN : stability.at(family),
          motifs.empty() || family == unassigned ? std::nullopt : std::optional(motifs.at(family))};
}

std::string numbers_in_use(Index count) {
  return count == 0 ? "the run has none" : fmt::format("the run's go from 0 to {}", count - 1);
}

Families plain_families(const NeighborLists& neighbors, const FamilySettings& settings, Index seed) {
  return {with_twins_together(communities(neighbors, settings, seed), first_twins(neighbors))};
}

Index family_candidates(Index features, const FamilySettings& settings) {
  return settings.resamples == 0 ? neighbor_count : std::max<Index>(neighborhood(features) * 3 / 2, neighbor_count);
}

Families role_families(const Communicator& comm, const RoleHalves& halves, const NeighborLists& candidates,
                       const FamilySettings& settings, Index seed) {
  const Labels twins = twins_in(halves.map());
  if (settings.resamples == 0) {
    return {comm.from_root([&] {
      Labels labels = communities(candidates.nearest(neighbor_count), settings, seed);
      for (Index row = 0; row < candidates.rows(); ++row)
        labels[row] = candidates[row][0].item < 0 ? unassigned : labels[row];
      return with_twins_together(labels, twins);
    })};
  }
  const Index neighbors = neighborhood(candidates.rows());
  const double resolution = settings.resolution.value_or(std::max(neighbors / 9.0, 1.0));
  const std::vector<Labels> partitions =
      cut_resamples(comm, RoleResampler(comm, halves), candidates, settings.resamples, resolution, seed);
  Labels labels;
  if (comm.is_root()) {
    Network whole = neighbor_network(candidates.nearest(neighbors));
    labels =
        with_twins_together(consensus(std::move(whole), partitions, resolution / 2, Random(seed, "families")), twins);
    labels = firm_members(labels, membership(labels, partitions), settings.min_membership, twins);
  }
  comm.broadcast(labels);
  return {labels, {}, group_stability(labels, partitions), membership(labels, partitions)};
}

}  // namespace mechgraph
