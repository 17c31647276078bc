#include "features/kernels/families.hpp"

#include <cmath>
#include <unordered_map>

#include "features/graphs/roles.hpp"
#include "features/kernels/role.hpp"
#include "parallel/pieces.hpp"
#include "similarity/consensus.hpp"
#include "similarity/distributed_kernel.hpp"

namespace mechgraph {
namespace {

constexpr double plain_resolution = 3;
/// A long document is resampled in stretches of so many positions, so that a corpus of few documents can be too.
constexpr Index stretch_tokens = 1024;

/// How often a bootstrap draws an item: Poisson with mean 1.
Index times_drawn(Random random) {
  Index times = 0;
  double product = random.uniform();
  while (product > 1 / std::numbers::e) {
    product *= random.uniform();
    ++times;
  }
  return times;
}

/// Without a seed, of every event once.
FeatureMap resampled_roles(const std::vector<FeatureGraph>& graphs, const Excerpts& excerpts,
                           const TokenFrequencies& frequencies, const GraphSettings& settings,
                           std::optional<Index> resample_seed) {
  std::vector<std::vector<RoleEdge>> roles(graphs.size());
#pragma omp parallel
  {
    Tally<WeightedToken> tally(std::ssize(frequencies.counts));
#pragma omp for schedule(dynamic, 16)
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      const std::vector<Window> windows = excerpts.windows(graphs[i], settings.window);
      std::vector<double> weights = event_weights(graphs[i].events, settings.weight_power);
      for (std::size_t e = 0; resample_seed && e < windows.size(); ++e) {
        // Both terms rise with the position, so the sum tells every stretch of every document apart.
        const Index stretch = windows[e].document + graphs[i].events[e].position / stretch_tokens;
        weights[e] *= times_drawn(Random(*resample_seed, "", stretch));
      }
      roles[i] = role_edges(windows, weights, frequencies, tally);
    }
  }
  FeatureMap map;
  map.values.reserve(std::transform_reduce(roles.begin(), roles.end(), Index{0}, std::plus(), std::ranges::ssize));
  for (std::vector<RoleEdge>& edges : roles) map.push_back(role_map({.roles = std::move(edges)}));
  return map;
}

}  // namespace

Options FamilySettings::options() {
  return {number_option("family.resolution", resolution, 0.01, 1000, "auto", "a higher one gives smaller families"),
          integer_option("family.resamples", resamples, 0, 1000,
                         "role's families are the consensus of so many resamples of the documents")};
}

Json Families::describe(Index family) const {
  return {{"family", family},
          {"name", names.at(family)},
          {"size", std::ranges::count(labels, family)},
          {"stability", stability.empty() ? Json() : Json(stability.at(family))}};
}

Families plain_families(const NeighborLists& neighbors, const FamilySettings& settings, Index seed) {
  const double resolution = settings.resolution.value_or(plain_resolution);
  return {with_twins_together(leiden(neighbor_network(neighbors), resolution, Random(seed, "families")), neighbors)};
}

Families consensus_families(const Communicator& comm, const Activations& activations,
                            const std::vector<FeatureGraph>& mine, const GraphSettings& graphs,
                            const FamilySettings& settings, Index seed) {
  // Which few features are the very nearest is much a matter of chance. A wide neighbourhood is steadier, and then
  // takes a higher resolution for families of the same size.
  const Index features = comm.sum(std::ssize(mine));
  const Index neighbors = std::min<Index>(std::llround(std::sqrt(features)), 64);
  const double resolution = settings.resolution.value_or(std::max(neighbors / 9.0, 1.0));

  const Excerpts excerpts(comm, activations, mine, graphs.window);
  const TokenFrequencies frequencies{activations.token_counts(), activations.tokens()};
  const auto nearest = [&](std::optional<Index> resample_seed) {
    return DistributedKernel(comm, resampled_roles(mine, excerpts, frequencies, graphs, resample_seed))
        .neighbors(neighbors);
  };
  const auto resample = [&](Index number) {
    return nearest(static_cast<Index>(Random(seed, "resample", number).bits()));
  };
  const auto cut = [&](Index number, const NeighborLists& lists) {
    return Json(
        with_twins_together(leiden(neighbor_network(lists), resolution, Random(seed, "communities", number)), lists));
  };
  const auto partitions =
      Json(spread_pieces(comm, "families", settings.resamples, resample, cut)).get<std::vector<Labels>>();

  const NeighborLists whole = nearest(std::nullopt);
  Labels labels;
  if (comm.is_root()) {
    labels = with_twins_together(
        consensus(neighbor_network(whole), partitions, resolution / 2, Random(seed, "families")), whole);
  }
  comm.broadcast(labels);
  return {labels, {}, group_stability(labels, partitions), membership(labels, partitions)};
}

}  // namespace mechgraph
