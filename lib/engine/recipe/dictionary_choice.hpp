#pragma once

#include "engine/recipe/dictionary_settings.hpp"

namespace mechgraph {

/// Which dictionaries a command uses, and which runs name their features.
struct DictionaryChoice {
  std::vector<std::string> names, subfolders;
  /// All but its name and subfolder apply to every dictionary.
  DictionarySettings common;
  /// Runs, or sets of them. Without `names`, their dictionaries are the ones to use.
  std::vector<Path> runs;
  /// Whether a failed health check is refused. Unset means as the dictionary's run had it, and else that it is.
  std::optional<bool> check;

  Options options();
  bool is_empty() const { return names.empty() && runs.empty(); }
  /// With absolute paths, for a config file.
  DictionaryChoice anchored() const;
};

}  // namespace mechgraph
