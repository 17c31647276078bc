#pragma once

#include <string>

#include "base/json.hpp"

namespace mechgraph {

// What show.hpp describes, for a terminal. The corpus's text is quoted, with escapes for all that is not printable.

std::string format_feature(const Json& description);
std::string format_family(const Json& description);

}  // namespace mechgraph
