#pragma once

#include <algorithm>
#include <optional>

#include "base/options.hpp"

namespace mechgraph {

struct SelectSettings {
  std::optional<Index> count;
  double min_fraction = 0;
  double max_fraction = 0.98;

  Options options();
  void check() const;
};

enum class Sampling { top, stratified };

struct GraphSettings {
  double percentile = 0;
  Index min_events = 40;
  Index max_events = 1000;
  Index window = 10;
  Index top_tokens = 30;
  Index min_cooccurrence = 3;
  Sampling sampling = Sampling::top;
  double weight_power = 1;

  Options options();
  Index least_events() const { return std::min(min_events, max_events); }
  /// No node's sum of edge weights can exceed this.
  Index max_strength() const { return max_events * window * (window + 1); }
};

}  // namespace mechgraph
