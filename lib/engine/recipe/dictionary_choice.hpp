#pragma once

#include "engine/recipe/dictionary_settings.hpp"

namespace mechgraph {

/// Which dictionaries a command uses, and which runs name their features.
struct DictionaryChoice {
  std::vector<std::string> names, subfolders;
  /// Settings for every dictionary. Their name and subfolder are not used.
  DictionarySettings common;
  /// Runs, or sets of them. Without `names`, their dictionaries are the ones to use.
  std::vector<Path> runs;
  /// Whether to refuse a dictionary that fails its health check. If unset, its run's choice applies, and without one it
  /// is refused.
  std::optional<bool> check;

  Options options();
  bool is_empty() const { return names.empty() && runs.empty(); }
  /// A copy with absolute paths, for a config file.
  DictionaryChoice anchored() const;
};

}  // namespace mechgraph
