#pragma once

#include <string>

#include "base/json.hpp"

namespace mechgraph {

/// What a reader of this summary.json must know of the dictionary's health. Empty if all is well.
std::string health_caveat(const Json& summary);
/// What else those figures depend on: options against the dictionary's files, and tokens that were left out. May be
/// empty.
std::string describe_reading(const Json& summary);

}  // namespace mechgraph
