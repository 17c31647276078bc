#pragma once

#include "base/progress.hpp"
#include "features/activations/activations.hpp"
#include "features/graphs/graph.hpp"

namespace mechgraph {

/// Collective. One pass, in which each activation goes to the rank `owner(feature)`. There `visit` gets them by rising
/// position: the feature, the event, and the hash of its window if a radius is given.
template <typename Owner, typename Visit>
void deal_activations(const Communicator& comm, const Activations& activations, std::optional<Index> window_radius,
                      const Owner& owner, const Visit& visit) {
  struct Placed {
    Index position;
    Activation activation;
  };
  std::vector<std::vector<Placed>> parcels(comm.size());
  Progress progress("activations", "tokens", activations.manifest().total().tokens);
  const auto deal = [&](const Slice& slice) {
    for (std::vector<Placed>& parcel : parcels) parcel.clear();
    for (Index i = 0; i < slice.codes.rows(); ++i) {
      for (const Activation& activation : slice.codes[i])
        parcels[owner(activation.feature)].push_back({slice.first_position + i, activation});
    }
    const Index first_position = comm.broadcast_value(slice.first_position);
    const std::vector<std::uint64_t> hashes = comm.all_gather(slice.window_hashes);
    for (const std::vector<Placed>& parcel : comm.exchange(parcels)) {
      for (const auto& [position, activation] : parcel) {
        visit(activation.feature, Event{position, activation.value},
              window_radius ? hashes[position - first_position] : 0);
      }
    }
    progress.update(first_position);
  };
  activations.scan(deal, window_radius);
}

}  // namespace mechgraph
