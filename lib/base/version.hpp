#pragma once

#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// The version of stored results that this build writes, and the newest that it reads.
inline constexpr Index format_version = 2;

std::string version();

}  // namespace mechgraph
