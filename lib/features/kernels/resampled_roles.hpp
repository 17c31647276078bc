#pragma once

#include "features/graphs/excerpts.hpp"
#include "features/graphs/roles.hpp"
#include "features/kernels/kernels.hpp"
#include "similarity/neighbors.hpp"
#include "similarity/packed_map.hpp"

namespace mechgraph {

/// So many resamples are computed side by side, each in a lane of a vector.
inline constexpr Index resample_lanes = 8;

/// The events of this rank's rows of a map. The ranks' rows rise in rank order.
struct RankEvents {
  Range rows;
  /// For some of those rows: graphs, of which only the events are read.
  std::function<std::vector<FeatureGraph>(Range)> read;
};

/// How often each lane's resample draws a stretch of the corpus: Poisson with mean 1.
std::array<int, resample_lanes> times_drawn(Index seed, Index round, Index stretch);
/// A long document is resampled in stretches, so that a corpus of few documents can be too.
Index stretch_of(const Window& window, const Event& event);

/// The cosines of each row with its candidates, in each lane's resample.
class ResampledCosines {
 public:
  using Lanes = std::array<std::uint16_t, resample_lanes>;

  ResampledCosines(const NeighborLists& candidates, std::vector<Lanes> cosines)
      : candidates_(&candidates), cosines_(std::move(cosines)) {}

  /// Each row's `count` nearest candidates in that resample.
  NeighborLists neighbors(Index lane, Index count) const;

 private:
  const NeighborLists* candidates_;
  /// In units of 1 / 65,535.
  std::vector<Lanes> cosines_;
};

/// Rebuilds role maps from resampled documents. A resample scores anew the entries that the whole corpus gave a map, to
/// 8 bits, and adds none. What it is given must outlive it.
class RoleResampler {
 public:
  /// Collective: a pass over the tokens.
  RoleResampler(const Communicator& comm, const Activations& activations, const PackedMap& roles,
                const RankEvents& events, const KernelInputs& inputs);

  /// Collective. Every rank gets all of it.
  ResampledCosines compare(const NeighborLists& candidates, Index seed, Index round) const;

 private:
  using Bytes = std::array<std::uint8_t, resample_lanes>;
  using Scales = std::array<float, resample_lanes>;

  /// `places` is by role and token, and all 0 before and after. Returns the inverse of each lane's length.
  Scales rebuild(Index row, const FeatureGraph& graph, Index seed, Index round, std::vector<std::int32_t>& places,
                 std::span<Bytes> values) const;

  Communicator comm_;
  const PackedMap* roles_;
  const RankEvents* events_;
  GraphSettings settings_;
  float role_power_;
  TokenFrequencies frequencies_;
  Excerpts excerpts_;
};

}  // namespace mechgraph
