#pragma once

#include <span>

#include "base/options.hpp"

namespace mechgraph {

/// An option that the files of format version 1 do not record.
struct NewerOption {
  const char* name;
  /// What the program did when it wrote them.
  const char* old_value;
};

/// For a fingerprint. It leaves out a newer option at its old value, so that the files of format version 1 stay
/// current.
Options without_old_values(Options options, std::span<const NewerOption> newer_options);

}  // namespace mechgraph
