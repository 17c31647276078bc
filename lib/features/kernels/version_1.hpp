#pragma once

#include <array>

#include "base/options.hpp"

namespace mechgraph {

struct NewerOption {
  const char* name;
  /// What a run of format version 1 did.
  const char* old_value;
};

/// The options that a config.ini of format version 1 lacks, and whose defaults give another result.
inline constexpr std::array<NewerOption, 3> newer_options{
    {{"graph.weight-power", "0"}, {"kernel.role-power", "1"}, {"family.min-membership", "0"}}};

/// Those of the options that go into a fingerprint. A newer one at its old value does not, so that the files of format
/// version 1 stay current.
Options fingerprinted(Options options);

}  // namespace mechgraph
