#include "features/graphs/settings.hpp"

#include "base/error.hpp"
#include "engine/codes/codes.hpp"

namespace mechgraph {
namespace {

/// Together these keep an edge's weight below 2^31.
constexpr Index event_limit = 20'000;
constexpr Index window_limit = 256;

}  // namespace

Options SelectSettings::options() {
  return {integer_option("select.count", count, 1, max_features, "all", "map this many of the most active features"),
          number_option("select.min-fraction", min_fraction, 0, 1, "leave out features active on a smaller share"),
          number_option("select.max-fraction", max_fraction, 0, 1, "leave out features active on a larger share")};
}

void SelectSettings::check() const {
  if (min_fraction > max_fraction) {
    bad_input("select.min-fraction ({}) is above select.max-fraction ({})", min_fraction, max_fraction);
  }
}

Options GraphSettings::options() {
  return {number_option("graph.percentile", percentile, 0, 100, "events lie above this percentile of nonzero values"),
          integer_option("graph.min-events", min_events, 1, event_limit,
                         "leave out features with fewer events than this, and than graph.max-events"),
          integer_option("graph.max-events", max_events, 1, event_limit, "keep at most this many events"),
          enum_option("graph.sampling", sampling, {"top", "stratified"},
                      "top keeps the strongest; stratified spreads them over the range, with no window twice"),
          number_option("graph.weight-power", weight_power, 0, 4,
                        "an event counts in the role graph by this power of its value"),
          integer_option("graph.window", window, 1, window_limit, "tokens on each side of an event"),
          integer_option("graph.top-tokens", top_tokens, 1, 1024, "nodes in a co-occurrence graph"),
          integer_option("graph.min-cooccurrence", min_cooccurrence, 1, 1 << 30, "the least weight of an edge")};
}

}  // namespace mechgraph
