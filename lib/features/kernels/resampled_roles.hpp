#pragma once

#include "features/kernels/role_halves.hpp"

namespace mechgraph {

/// The number of resamples that are computed side by side, each in a lane of a vector.
inline constexpr Index resample_lanes = 8;

/// How often each lane's resample draws a stretch of the corpus: Poisson with mean 1.
std::array<int, resample_lanes> times_drawn(Index seed, Index round, Index stretch);
/// A long document is resampled in stretches, so that a corpus of few documents can be too.
Index stretch_of(const Window& window, const Event& event);

/// The corrected cosines of each row with its candidates, in each lane's resample.
class ResampledCosines {
 public:
  using Lanes = std::array<std::uint16_t, resample_lanes>;

  ResampledCosines(const NeighborLists& candidates, std::vector<Lanes> cosines)
      : candidates_(&candidates), cosines_(std::move(cosines)) {}

  /// Each row's `count` nearest candidates in the resample of `lane`.
  NeighborLists neighbors(Index lane, Index count) const;

 private:
  const NeighborLists* candidates_;
  /// In units of 1 / 32,767.
  std::vector<Lanes> cosines_;
};

/// Rebuilds the role maps of both halves from resampled documents. A resample scores anew the entries that a half gave
/// a map, to 8 bits, and adds none. The halves must outlive it.
class RoleResampler {
 public:
  RoleResampler(const Communicator& comm, const RoleHalves& halves) : comm_(comm), halves_(&halves) {}

  /// Collective. Every rank gets the whole result.
  ResampledCosines compare(const NeighborLists& candidates, Index seed, Index round) const;

 private:
  using Bytes = std::array<std::uint8_t, resample_lanes>;
  using Scales = std::array<float, resample_lanes>;

  /// `places` is by `HalfKey::number`, and all 0 before and after. Returns the row's correction over each lane's
  /// length.
  Scales rebuild(Index row, const FeatureGraph& graph, Index seed, Index round, std::vector<std::int32_t>& places,
                 std::span<Bytes> values) const;

  Communicator comm_;
  const RoleHalves* halves_;
};

}  // namespace mechgraph
