#pragma once

#include "base/typed_json.hpp"

namespace mechgraph {

/// How a dictionary does on one text of the health check.
struct HealthFigures {
  Index tokens = 0;
  double l0 = 0;
  /// NaN for one layer of a cross-layer transcoder, and for inputs that do not vary.
  double explained_variance = 0;
};
MECHGRAPH_JSON(HealthFigures, tokens, l0, explained_variance)

/// What the health check found.
struct Health {
  bool passed = true;
  HealthFigures english;
  /// The figures on the start of the corpus, which is tried only if English fails.
  std::optional<HealthFigures> corpus;
  /// The options that contradict the dictionary's files, for people.
  std::optional<std::string> overrides;
};
MECHGRAPH_JSON(Health, passed, english, corpus, overrides)

}  // namespace mechgraph
