#pragma once

#include "live/model/live_model.hpp"
#include "live/steering/steer_result.hpp"
#include "live/steering/steer_settings.hpp"

namespace mechgraph {

/// The features and families that `steer` was asked for, looked up in their runs. It loads no weights.
struct SteeredFeatures {
  /// Refuses settings that contradict each other, a feature that never fired, since it has no unit, and runs that do
  /// not share a model.
  SteeredFeatures(LiveModel& model, const SteerSettings& settings);

  /// The places of the runs that have any, in rising order.
  std::vector<Index> runs() const;
  /// One run's features, in rising order.
  std::vector<Index> features_of(Index run) const;
  /// The activation that a strength of 1 adds to each of those: its highest. The members of a family get less, so that
  /// together they add a vector as long as one of them does on average. `decoder` is the run's.
  std::vector<float> added_units(Index run, const std::vector<float>& highest, const Tensor& decoder) const;

  std::vector<SteeredThing> things;
  /// For each thing, its run's place.
  std::vector<Index> places;
  /// The tokens that they promote most. Empty if a run has no logits.
  std::set<TokenId> promoted;
};

}  // namespace mechgraph
