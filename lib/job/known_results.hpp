#pragma once

#include <map>
#include <set>
#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// Tells mechgraph's own results from the user's files, so that an output is never read as an input.
class KnownResults {
 public:
  /// Whether the file is a result. A corpus that `mechgraph corpus` wrote is meant to be read, and does not count.
  bool contain(const Path& file);

 private:
  const std::set<std::string>& names_in(const Path& folder);

  std::map<Path, std::set<std::string>> names_;
};

}  // namespace mechgraph
