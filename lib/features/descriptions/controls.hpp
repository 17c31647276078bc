#pragma once

#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Another feature's description. If a judge does as well with it, the feature's own description has not helped.
struct Control {
  Index feature = 0;
  std::string text;
};

class Controls {
 public:
  /// Starts with the run's descriptions as controls. The run must outlive this object.
  explicit Controls(const RunReader& run);

  void add(const Description& description) { known_.push_back({description.feature, description.text}); }

  /// A control drawn by the seed, from another family if possible. While no other feature has a description, what one
  /// fires on stands in.
  Control draw(const Description& description) const;

 private:
  /// A feature without a graph is `unassigned` too.
  Index family_of(Index feature) const;

  const RunReader* run_;
  Labels families_;
  std::vector<Control> known_;
};

}  // namespace mechgraph
