#pragma once

#include "base/progress.hpp"
#include "features/activations/activations.hpp"
#include "features/graphs/graph.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {

/// One activation, and what is known of its place.
struct Firing {
  FeatureId feature;
  Event event;
  TokenId token;
  /// 0 unless a radius was given.
  std::uint64_t window_hash;
};

struct PlacedActivation {
  Index position;
  Activation activation;
};

/// Sorts the activations into `groups`, a row for each run of a few features, in the parcels' order. The state of such
/// a run then stays in cache while its row is visited.
void group_by_features(const std::vector<std::vector<PlacedActivation>>& parcels, Index d_sae,
                       Ragged<PlacedActivation>& groups);

/// Called on every rank before the firings of each stretch of positions.
using BeforeFirings = std::function<void(Range positions)>;

/// Collective. One pass, in which each activation goes to the rank `owner(feature)`. There `visit` gets each feature's
/// firings by rising position. It is called for several features at once.
template <typename Owner, typename Visit>
void deal_activations(const Communicator& comm, const Activations& activations, std::optional<Index> window_radius,
                      const Owner& owner, const Visit& visit, const BeforeFirings& before = {}) {
  std::vector<std::vector<PlacedActivation>> parcels(comm.size());
  Ragged<PlacedActivation> groups;
  Progress progress("activations", "tokens", activations.manifest().total().tokens);
  const auto deal = [&](const Slice& slice) {
    for (std::vector<PlacedActivation>& parcel : parcels) parcel.clear();
    for (Index i = 0; i < slice.codes.rows(); ++i) {
      for (const Activation& activation : slice.codes[i])
        parcels[owner(activation.feature)].push_back({slice.first_position + i, activation});
    }
    const Index first_position = comm.broadcast_value(slice.first_position);
    const std::vector<std::uint64_t> hashes = comm.all_gather(slice.window_hashes);
    const std::vector<TokenId> tokens = comm.all_gather(slice.tokens);
    if (comm.size() > 1) parcels = comm.exchange(parcels);
    if (before) comm.agree([&] { before({first_position, first_position + std::ssize(tokens)}); });
    group_by_features(parcels, activations.manifest().d_sae, groups);
#pragma omp parallel for schedule(dynamic, 4)
    for (Index group = 0; group < groups.rows(); ++group) {
      for (const auto& [position, activation] : groups[group]) {
        const Index at = position - first_position;
        visit(Firing{activation.feature, {position, activation.value}, tokens[at], window_radius ? hashes[at] : 0});
      }
    }
    progress.update(first_position);
  };
  activations.scan(deal, window_radius);
}

/// Collective. `deal_activations` to the rank whose block of the dictionary has the feature. `visit` also gets the
/// feature's place in that block.
template <typename Visit>
void deal_by_block(const Communicator& comm, const Activations& activations, std::optional<Index> window_radius,
                   const Visit& visit, const BeforeFirings& before = {}) {
  const BlockPartition partition{activations.manifest().d_sae, comm.size()};
  const Index first = partition.range(comm.rank()).begin;
  deal_activations(
      comm, activations, window_radius,
      [&](FeatureId feature) { return comm.size() == 1 ? 0 : partition.owner(feature); },
      [&](const Firing& firing) { visit(firing.feature - first, firing); }, before);
}

}  // namespace mechgraph
