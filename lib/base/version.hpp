#pragma once

#include <string>

namespace mechgraph {

std::string version();

}  // namespace mechgraph
