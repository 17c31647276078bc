#pragma once

#include "base/typed_json.hpp"

namespace mechgraph {

/// A dictionary as a result records it.
struct UsedDictionary {
  std::string name;
  /// The hook that the dictionary predicts.
  std::string hook;
  std::string sha256;
  Index width = 0;
  /// The folder of the run that names its features.
  Nullable<std::string> run;
  /// The fingerprint of the run's families. Set only if the result has sums over families.
  std::optional<std::string> family_fingerprint;
};
MECHGRAPH_JSON(UsedDictionary, name, hook, sha256, width, run, family_fingerprint)

}  // namespace mechgraph
