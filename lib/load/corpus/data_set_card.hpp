#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// One of the subsets that a data set's README.md declares under `configs`.
struct Subset {
  std::string name;
  bool is_default = false;
  std::string folder;
  /// By split, the patterns of its files within the folder. Empty if the card leaves that to the files' names.
  std::map<std::string, std::vector<std::string>> splits;
};

/// Reads the YAML at the top of the card. Empty if the card declares no subsets.
std::vector<Subset> read_subsets(const Path& card);

}  // namespace mechgraph
