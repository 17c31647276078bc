#include "features/pipeline/memory_needs.hpp"

#include "base/strings.hpp"

namespace mechgraph {

Index profile_bytes(Index d_sae, int ranks) {
  // The sums of a profile, which the ranks share out.
  constexpr Index bytes_per_feature = 2000;
  return ceil_div(d_sae, ranks) * bytes_per_feature;
}

Index event_bytes(Index d_sae, Index nonzeros, const GraphSettings& settings, int ranks) {
  return ceil_div(std::min(nonzeros, d_sae * settings.max_events), ranks) * Index{sizeof(Event)};
}

Index map_bytes(Index features, const RunSettings& settings) {
  // Every rank holds the role maps of both halves, and their resamples. The figure with those is a little above the
  // peaks of `./dev bench scale`, plus what the halves add for a trained dictionary. The figure without them is an
  // estimate.
  return features * (settings.map_recipe(main_kernel(settings.kernel.types)).has_consensus() ? 10'500 : 8'000);
}

void require_room_for_dictionary(Index d_sae, int ranks, const Budget& budget) {
  budget.less(profile_bytes(d_sae, ranks),
              fmt::format("the profiles of a dictionary of {} features", with_commas(d_sae)));
}

void require_room_for_events(Index d_sae, Index nonzeros, const GraphSettings& settings, int ranks,
                             const Budget& budget) {
  budget.less(event_bytes(d_sae, nonzeros, settings, ranks),
              fmt::format("the events of a dictionary of {} features, of which --graph.max-events keeps fewer",
                          with_commas(d_sae)));
}

void require_room_for_maps(Index features, const RunSettings& settings, const Budget& budget) {
  budget.less(map_bytes(features, settings),
              fmt::format("the maps of {} features, of which --select.count takes fewer", with_commas(features)));
}

}  // namespace mechgraph
