#pragma once

#include "io/ini.hpp"

namespace mechgraph {

/// A config of any release, or of the user's, in today's form.
struct Config {
  std::vector<Assignment> values;
  /// Whether it is a folder's config.ini, which names all of its job's options, and not only those that were given.
  bool is_complete = false;
  /// The first release did not mark the values that it had worked out from the inputs.
  bool marks_resolved_values = true;
};

/// Refuses a config of a newer format version.
Config read_config(const Path& file);

// The options that go into a fingerprint. A newer option at its old value is left out, so that older files stay
// current.
Options fingerprinted_run_options(Options options);
Options fingerprinted_training_options(Options options, bool is_transcoder);
Options fingerprinted_search_options(Options options);

}  // namespace mechgraph
