#pragma once

#include "base/options.hpp"

namespace mechgraph {

/// What `steer` does to which features, and how the model then writes.
struct SteerSettings {
  /// Each is a number, or MEMBER:NUMBER in a set.
  std::vector<std::string> features, families;
  std::vector<double> strengths;
  /// What the features are set to, in place of a strength.
  std::optional<double> set;
  Index tokens = 40;
  std::optional<Index> samples;
  double temperature = 0.8;
  Index seed = 42;
  bool as_chat = false;
  bool has_controls = true;

  Options options();
  /// Refuses options that contradict each other.
  void check() const;

  /// Whether several strengths are tried, since none is given.
  bool tries_strengths() const { return strengths.empty() && !set; }
  /// The strengths, or the one value of `set`.
  std::vector<double> amounts() const;
  Index sample_count() const { return samples.value_or(temperature == 0 ? 1 : 4); }
  Index continuations_of_a_prompt() const;
};

}  // namespace mechgraph
