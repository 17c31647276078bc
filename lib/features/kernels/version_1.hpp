#pragma once

#include <array>

#include "io/newer_options.hpp"

namespace mechgraph {

/// The options that a config.ini of format version 1 lacks, and whose defaults give another result.
inline constexpr std::array<NewerOption, 3> newer_options{
    {{"graph.weight-power", "0"}, {"kernel.role-power", "1"}, {"family.min-membership", "0"}}};

/// Those of a run's options that go into a fingerprint.
inline Options fingerprinted(Options options) {
  return without_old_values(std::move(options), newer_options);
}

}  // namespace mechgraph
