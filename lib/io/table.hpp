#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace mechgraph {

/// The first row is the header.
using Table = std::vector<std::vector<std::string>>;

/// The number with `decimals` decimals, or "unknown" for NaN.
std::string figure(double number, int decimals = 3);
/// The share as a percentage, or "undefined" for NaN.
std::string percentage(double share);

}  // namespace mechgraph
